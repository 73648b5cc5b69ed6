"""The `Policies` protocol over the policy node."""

import threading

from cell_core.errors import Code
from cell_core.streams import PickRun, PolicyRun
from cell_interfaces.action import RunPolicy
from cell_ros import topics
from cell_ros.calls import Action
from cell_ros.motion_client import carry_out
from cell_ros.runtime import CellNode
from cell_ros.streams import to_policy_run


class RemotePolicies:
    def __init__(self, node: CellNode, cancelled: threading.Event) -> None:
        self._cancelled = cancelled
        self.action = Action(node, RunPolicy, topics.RUN_POLICY, "policy")
        self.action.when_lost = Code.INTERRUPTED

    def run(self, run: PolicyRun | PickRun) -> None:
        carry_out(self.action, to_policy_run(run), self._cancelled)
