from setuptools import find_packages, setup

setup(
    name="cell_geometry",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_geometry"]),
        ("share/cell_geometry", ["package.xml"]),
    ],
)
