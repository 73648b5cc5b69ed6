from setuptools import find_packages, setup

setup(
    name="cell_detection",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_detection"]),
        ("share/cell_detection", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["detection = cell_detection.node:main"]},
)
