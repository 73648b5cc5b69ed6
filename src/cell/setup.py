from setuptools import find_packages, setup

setup(
    name="cell",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell"]),
        ("share/cell", ["package.xml"]),
        ("share/cell/launch", ["launch/bringup.launch.py"]),
    ],
    entry_points={
        "console_scripts": ["cell = cell.cli:main"],
        "ros2launch.option": ["cell = cell.launch_extension:PreferThePackage"],
    },
)
