from setuptools import find_packages, setup

setup(
    name="cell_matching",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_matching"]),
        ("share/cell_matching", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["matching = cell_matching.node:main"]},
)
