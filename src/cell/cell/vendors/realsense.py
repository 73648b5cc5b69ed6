"""The RealSense's own driver, publishing under the cell's `camera`."""

from cell.bringup import Bringup
from cell.vendors.specs import Include, share

RATE = 30
"""The one frame rate that the D405, D415, D435 and D455 share at every common size."""


def realsense(bringup: Bringup) -> Include:
    camera = bringup.cell.camera
    profile, depth = f"{camera.width},{camera.height},{RATE}", str(camera.use_depth).lower()
    arguments = {
        "camera_namespace": bringup.namespace,
        "camera_name": "camera",
        "rgb_camera.color_profile": profile,
        "depth_module.color_profile": profile,  # A D405's colour comes from its depth module.
        "enable_depth": depth,
        "align_depth.enable": depth,
        "enable_sync": depth,
    }
    if camera.serial:
        # The driver strips the underscore, without which launch would pass a number.
        arguments["serial_no"] = f"_{camera.serial}"
    return Include(share("realsense2_camera") / "launch" / "rs_launch.py", arguments)
