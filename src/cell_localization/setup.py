from setuptools import find_packages, setup

setup(
    name="cell_localization",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_localization"]),
        ("share/cell_localization", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["localization = cell_localization.node:main"]},
)
