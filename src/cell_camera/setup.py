from setuptools import find_packages, setup

setup(
    name="cell_camera",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cell_camera"]),
        ("share/cell_camera", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["camera = cell_camera.node:main"]},
)
