"""Whether a bundle and a cell file belong together."""

import difflib
import itertools
from collections.abc import Collection, Mapping

import numpy as np

from cell_core.bundle import Bundle
from cell_core.config import ArmConfig, CellConfig
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_core.slots import slots_of
from cell_geometry.limits import joint_limits
from cell_geometry.vantage import nominal_view, vantage_of

# Of the width of table in view, against the width that was taught. Pictures vary by a fifth.
MAX_SCALE = 1.3


def check_cell(config: CellConfig, names: Collection[str]) -> None:
    """What can be checked before these parts are taught."""
    unconfigured = {name.lower(): name for name in names if name not in config.parts}
    # Other names are left alone, since one cell file may serve several bundles.
    for name in config.parts.keys() - names:
        if close := difflib.get_close_matches(name.lower(), unconfigured, 1, 0.8):
            meant = unconfigured[close[0]]
            raise UserError(
                f"The cell file sets parts.{name}, but the part is called '{meant}'. "
                "Correct the name, or give both an entry."
            )

    wanted = {slot.part for slot in slots_of(config).values()}.union(*config.jobs.values())
    unused = {name.lower(): name for name in names if name not in wanted}
    for name in wanted - {"", *names}:
        if close := difflib.get_close_matches(name.lower(), unused, 1, 0.8):
            raise UserError(
                f"The cell file has a slot or a job for '{name}', but the part is called "
                f"'{unused[close[0]]}'. Correct the name, or give both a place."
            )

    _check_postures(config.arm)
    region, camera = config.pick_region, config.camera
    corners = np.array(list(itertools.product(region.x, region.y, [config.table.height])))
    pixels = nominal_view(config).project(corners)
    if not ((pixels >= 0) & (pixels <= [camera.width, camera.height])).all():
        raise UserError(
            "The camera does not see all of pick_region, so parts would be left there unnoticed. "
            "Shrink the region, or change camera.pose, camera.focal_length or arm.view."
        )


def check_bundle(config: CellConfig, bundle: Bundle) -> None:
    if "view_width" not in bundle.record:
        raise UserError(f"{bundle.folder} is unfinished. Repeat its `cell teach` to finish it.")
    taught, seen = bundle.record["view_width"], vantage_of(config).view_width
    check_cell(config, bundle.parts)
    check_trays(config, bundle.parts)
    if not 1 / MAX_SCALE <= seen / taught <= MAX_SCALE:
        raise UserError(
            f"{bundle.folder} was taught for a camera that sees {taught * 1000:.0f} mm of table "
            f"across, but this one sees {seen * 1000:.0f} mm. Teach again with --config for it."
        )


def check_trays(config: CellConfig, parts: Mapping[str, Part]) -> None:
    """Each part must rest in its pocket, and not reach into the tray."""
    for slot in slots_of(config).values():
        if part := parts.get(slot.part):
            from cell_geometry.pockets import check_pocket

            check_pocket(config, slot, part)


def _check_postures(arm: ArmConfig) -> None:
    limits = joint_limits(arm)
    for key, posture in (("home", arm.home), ("view", arm.viewing_joints)):
        for joint, at, low, high in zip(
            arm.joints, posture, limits.lower, limits.upper, strict=True
        ):
            if not low <= at <= high:
                raise UserError(
                    f"arm.{key} puts {joint} at {at:g}, and a {arm.model} takes {low:.3f} to "
                    f"{high:.3f} there. Give the joint positions in radians."
                )
