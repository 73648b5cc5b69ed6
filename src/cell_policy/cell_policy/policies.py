"""The learned motions of a cell that picks."""

from cell_core.config import CellConfig
from cell_core.protocols import StreamingArm
from cell_core.streams import PickRun, PolicyRun
from cell_policy.block_picker import BlockPicker
from cell_policy.inserter import Inserter


class LearnedMotions:
    """Implements `Policies`."""

    def __init__(self, config: CellConfig, arm: StreamingArm) -> None:
        self._inserter, self._picker = Inserter(config, arm), BlockPicker(config, arm)

    def run(self, run: PolicyRun | PickRun) -> None:
        if isinstance(run, PickRun):
            self._picker.pick(run)
        else:
            self._inserter.run(run)
