"""The choice between the two physics engines."""

from collections.abc import Mapping

from cell_core.config import CellConfig
from cell_core.parts import Part
from cell_sim.gazebo.installation import check_gazebo
from cell_sim.gazebo.world import GazeboWorld
from cell_sim.plant import Plant
from cell_sim.world import World


def make_plant(sim: str, config: CellConfig, parts: Mapping[str, Part], gui: bool = False) -> Plant:
    if sim == "gazebo":
        check_gazebo(gui)
        return GazeboWorld(config, parts)
    return World(config, parts, gui)
