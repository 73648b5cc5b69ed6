from setuptools import find_packages, setup

setup(
    name="cell_learn",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_learn"]),
        ("share/cell_learn", ["package.xml"]),
    ],
)
