"""Finding a video device, and finding it again after it was unplugged."""

from dataclasses import dataclass
from pathlib import Path

from cell_core.errors import UserError

REGISTRY = Path("/sys/class/video4linux")
DEVICES = Path("/dev")


@dataclass(frozen=True)
class Identity:
    """What stays the same when a camera comes back under another number."""

    name: str
    port: str
    index: str
    """A USB camera has several devices. Number 0 gives the images."""


def list_devices() -> dict[Path, Identity]:
    found = {}
    for entry in sorted(REGISTRY.glob("video*")):
        try:
            name, index = ((entry / key).read_text().strip() for key in ("name", "index"))
        except OSError:  # It is being unplugged.
            continue
        found[DEVICES / entry.name] = Identity(name, str((entry / "device").resolve()), index)
    return found


def only_usb_camera() -> Path:
    cameras = {
        path: each.name
        for path, each in list_devices().items()
        if each.index == "0" and "/usb" in each.port and path.exists()
    }
    if not cameras:
        raise UserError("There is no USB camera. Plug one in, or pass it into the container.")
    if len(cameras) > 1:
        listed = ", ".join(f"{path} ({name})" for path, name in cameras.items())
        raise UserError(f"There are several USB cameras. Give one of these as camera: {listed}.")
    return next(iter(cameras))


def identify(device: Path) -> Identity:
    identity = list_devices().get(device.resolve())
    if identity is None:
        raise UserError(f"{device} is no video device. Give one such as /dev/video0, or usb.")
    return identity


def find(identity: Identity) -> Path | None:
    return next((path for path, each in list_devices().items() if each == identity), None)
