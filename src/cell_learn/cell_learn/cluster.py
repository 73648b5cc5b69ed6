"""Ray, for what outgrows one machine. This joins a cluster, and never starts one."""

import importlib
import os
import socket
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cell_core.errors import UserError
from cell_learn.collection.workers import CLOSING_SECONDS, Host
from cell_learn.recipe import Recipe
from cell_learn.runner import Order, train
from cell_learn.runs import Record

CONNECT_SECONDS = 5.0


def train_on_cluster(orders: Sequence[Order], address: str) -> list[Record]:
    """With `collection.resource`, learn here and collect there. Otherwise spread the seeds."""
    with _joined(address) as ray:
        if (resource := orders[0].recipe.collection.resource) is None:
            return _spread(ray, orders)
        offered, wanted = (
            ray.cluster_resources().get(resource, 0),
            orders[0].recipe.collection.workers,
        )
        if offered < wanted:
            raise UserError(
                f"The recipe needs {wanted} of the resource '{resource}', and the cluster has "
                f"{offered:g}. Start a node with --resources='{{\"{resource}\": {wanted}}}'."
            )
        return [train(order, lambda recipe: _RayWorker(ray, recipe)) for order in orders]


@contextmanager
def _joined(address: str) -> Iterator[Any]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdigit():
        raise UserError(f"'{address}' is not the address of a Ray cluster. Give HOST:PORT.")
    try:
        # Ray itself would try for minutes.
        with socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS) as link:
            local = link.getpeername()[0].startswith(("127.", "::1"))
    except (OSError, OverflowError) as error:
        raise UserError(f"No Ray cluster answers at {address}. Start one there.") from error
    if local:
        # Ray reads this on import. Without it, it swaps loopback for an outward address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    ray = importlib.import_module("ray")
    try:
        ray.init(address, logging_level="ERROR")
        yield ray
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, UserError):
            raise error.cause from None
        raise
    except (ray.exceptions.RayError, ConnectionError) as error:
        raise UserError(
            f"The cluster failed: {' '.join(str(error).split())} Mend it, then repeat the command "
            "to resume."
        ) from error
    finally:
        ray.shutdown()


def _spread(ray: Any, orders: Sequence[Order]) -> list[Record]:
    workers = orders[0].recipe.collection.workers
    cpus = orders[0].threads + (workers if workers > 1 else 0)
    gpus = int(orders[0].recipe.device == "cuda")  # Ray hides the GPUs that a task has not claimed
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not (nodes := [node for node in nodes if node.get("GPU", 0) >= gpus]):
        raise UserError("No node has a GPU. Start one that has, or set device to cpu.")
    if all(node.get("CPU", 0) < cpus for node in nodes):
        raise UserError(f"No node has {cpus} CPUs. Lower --threads or collection.workers.")
    parent = orders[0].folder.parent
    try:
        parent.mkdir(parents=True, exist_ok=True)
        witness = tempfile.NamedTemporaryFile(dir=parent, prefix=".shared")  # noqa: SIM115
    except OSError as error:
        raise UserError(
            f"Cannot write {parent}: {error.strerror}. Choose another --out."
        ) from error
    with witness:
        # Ray would start a lost seed again by itself, and --overwrite would then discard it.
        task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=0)(_train_if_shared)
        return list(ray.get([task.remote(order, Path(witness.name)) for order in orders]))


def _train_if_shared(order: Order, witness: Path) -> Record:
    if not witness.exists():
        raise UserError(
            f"The node {socket.gethostname()} does not share {witness.parent}. Give --out a "
            "folder that every node mounts at the same path."
        )
    return train(order)


class _RayWorker:
    def __init__(self, ray: Any, recipe: Recipe) -> None:
        self._ray = ray
        actor = ray.remote(num_cpus=0, resources={recipe.collection.resource: 1})(Host)
        self._host = actor.remote(recipe)

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        future: Future[Any] = self._host.call.remote(method, *arguments).future()
        return future

    def close(self) -> None:
        with suppress(self._ray.exceptions.RayError):
            self._ray.get(self._host.close.remote(), timeout=CLOSING_SECONDS)
        self._ray.kill(self._host)
