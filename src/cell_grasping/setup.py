from setuptools import find_packages, setup

setup(
    name="cell_grasping",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_grasping"]),
        ("share/cell_grasping", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["grasping = cell_grasping.node:main"]},
)
