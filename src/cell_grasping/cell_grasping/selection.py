"""Which of the parts in a sighting to take."""

from collections.abc import Mapping

import shapely

from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.moves import TABLE
from cell_core.parts import Part
from cell_core.sightings import Sighting
from cell_grasping.choice import GraspChooser, Transfer
from cell_grasping.solids import Solid
from cell_grasping.targets import Targets


def select(
    config: CellConfig,
    parts: Mapping[str, Part],
    chooser: GraspChooser,
    targets: Targets,
    sighting: Sighting,
    part: str,
    target: str,
    last_try: bool,
) -> Transfer:
    """The first wanted part that can be taken. An empty name leaves the choice open."""
    poses = [parts[found.part].resting_poses[found.resting_pose] for found in sighting.parts]
    solids = [
        Solid.of_part(f"'{found.part}' ({number})", poses[number], found.world_from_rest)
        for number, found in enumerate(sighting.parts)
    ]
    table, assumed = config.table.height, config.perception.stranger_height
    # Depth misses what is thin or shiny, so it may raise the assumed height but not lower it.
    strangers = [
        Solid(
            f"unknown object ({number})",
            shapely.Polygon(stranger.footprint),
            table,
            table + max(stranger.height, assumed),
        )
        for number, stranger in enumerate(sighting.strangers)
    ]
    wanted = [
        (found, pose, solid)
        for found, pose, solid in zip(sighting.parts, poses, solids, strict=True)
        if part in ("", found.part) and config.pick_region.contains(*found.world_from_rest[:2, 3])
    ]
    failures = []
    # Taking the tallest first makes room for the gripper's body above the rest.
    for found, pose, solid in sorted(wanted, key=lambda each: -each[2].top):
        neighbours = [other for other in solids if other is not solid]
        # A stranger's footprint is only a bound, which often overlaps a part beside it.
        bodies = [other.footprint for other in neighbours]
        bodies += [other.footprint.centroid for other in strangers]
        try:
            if shapely.intersects(solid.footprint.buffer(-config.grasping.margin), bodies).any():
                raise Failure(Code.BLOCKED, f"Something lies on or under '{found.part}'.")
            others = [*neighbours, *strangers, *targets.occupants.values()]
            seat = targets.choose(found.part, target)
            if found.ambiguous and last_try:
                raise Failure(
                    Code.POOR_FIT,
                    f"The camera cannot tell whether this is '{found.part}', or which way it lies.",
                )
            return chooser.choose(found, pose, TABLE if found.ambiguous else seat, others)
        except Failure as failure:
            failures.append(failure)
    raise failures[0] if failures else _absence(config, sighting, part)


def _absence(config: CellConfig, sighting: Sighting, part: str) -> Failure:
    for stranger in sorted(sighting.strangers, key=lambda each: not each.stacked):
        name = stranger.resembles
        if name and part in ("", name) and config.pick_region.contains(*stranger.footprint.mean(0)):
            if stranger.stacked:
                return Failure(
                    Code.STACKED,
                    f"'{name}' lies on or under something: the pile is "
                    f"{stranger.height * 1000:.0f} mm high. Lay it on the table by itself.",
                )
            return Failure(
                Code.POOR_FIT,
                f"Something looks like '{name}' but does not fit its model. It may be damaged, "
                "covered or not lying flat.",
            )
    what = f"'{part}'" if part else "taught part"
    return Failure(Code.NONE_SEEN, f"No {what} is to be seen in the pick region.")
