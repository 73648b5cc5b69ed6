from setuptools import find_packages, setup

setup(
    name="cell_console",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_console"]),
        ("share/cell_console", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "console = cell_console.web.node:main",
            "plc = cell_console.plc.node:main",
        ]
    },
)
