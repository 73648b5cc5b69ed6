from setuptools import find_packages, setup

setup(
    name="cell_policy",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_policy"]),
        ("share/cell_policy", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["policy = cell_policy.node:main"]},
)
