from setuptools import find_packages, setup

setup(
    name="cell_sim",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_sim"]),
        ("share/cell_sim", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["simulator = cell_sim.node:main"]},
)
