"""On a Ray cluster of two nodes, both on this machine's loopback."""

import socket
from dataclasses import replace

import numpy as np
import pytest

from cell.environment import cell_variables
from cell_core.errors import UserError
from cell_learn import runs
from cell_learn.checkpoints import load_checkpoint
from cell_learn.cluster import train_on_cluster
from cell_learn.runner import Order, train


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # Without this file a head node asks cloud metadata servers where it is, statistics or not.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        for name, value in cell_variables().items():
            patch.setenv(name, value)
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps every address on loopback
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 80 * 2**20}
            cluster.add_node(include_dashboard=False, **node)
            cluster.add_node(resources={"robot": 1}, **node)
            assert cluster.address.startswith("127.")
            yield cluster.address
        finally:
            cluster.shutdown()


@pytest.fixture
def order(recipe, tmp_path):
    def make(seed, *changes):
        chosen = recipe("steps=260", "evaluation={episodes: 2, final_episodes: 2}", *changes)
        return Order(chosen, "test", seed, tmp_path / f"seed-{seed}")

    return make


def assert_as_on_one_machine(order):
    here = replace(order, folder=order.folder.with_name("here"))
    train(here)
    states = (load_checkpoint(each.folder / runs.CHECKPOINT)["trainer"] for each in (order, here))
    np.testing.assert_equal(*states)


def test_seeds_are_spread_over_the_nodes(address, order):
    records = train_on_cluster([order(0), order(1)], address)
    assert [(each.seed, each.status) for each in records] == [(0, "finished"), (1, "finished")]
    assert_as_on_one_machine(order(1))


def test_a_collector_runs_on_the_robots_node(address, order):
    chosen = order(0, "collection.resource=robot")
    train_on_cluster([chosen], address)
    assert_as_on_one_machine(chosen)


def test_a_missing_resource_is_named(address, order):
    with pytest.raises(UserError, match="needs 2 of the resource 'robot'"):
        train_on_cluster([order(0, "collection={resource: robot, workers: 2}")], address)


def test_seeds_do_not_wait_for_a_gpu_that_no_node_has(address, order):
    with pytest.raises(UserError, match="No node has a GPU"):
        train_on_cluster([order(0, "device=cuda")], address)


def test_an_address_without_a_cluster_is_refused(order):
    with pytest.raises(UserError, match="HOST:PORT"):
        train_on_cluster([order(0)], "local")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="No Ray cluster answers"):
            train_on_cluster([order(0)], f"127.0.0.1:{unused.getsockname()[1]}")
