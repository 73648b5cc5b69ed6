from setuptools import find_packages, setup

setup(
    name="cell_orientation",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_orientation"]),
        ("share/cell_orientation", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["orientation = cell_orientation.node:main"]},
)
