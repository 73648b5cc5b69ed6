from setuptools import find_packages, setup

setup(
    name="cell_motion",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_motion"]),
        ("share/cell_motion", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["motion = cell_motion.node:main"]},
)
