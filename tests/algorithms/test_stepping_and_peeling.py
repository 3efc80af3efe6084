"""The batched loops of `sssp` and `k_core`, on graphs large enough to fill their buffers."""

import igraph
import numpy as np
import pytest

from uql_engine.algorithms._dijkstra import Network
from uql_engine.algorithms.connectivity import _cores
from uql_engine.algorithms.paths import _stepping
from uql_engine.graph.topology import Topology

NODES = 1500
LENGTHS = {
    "few values": lambda random, count: random.integers(0, 3, count).astype(float),
    "even": lambda random, count: random.random(count),
    "wild": lambda random, count: random.lognormal(0, 8, count),
}


@pytest.fixture(scope="module")
def topology():
    """It has a hub, loops, parallel edges and isolated nodes."""
    ends = (np.random.default_rng(0).random((2, 5000)) ** 2 * (NODES - 10)).astype(np.uint32)
    ends[0, :2200] = 7
    return Topology(NODES, *ends)


def peer_of(topology):
    return igraph.Graph(NODES, np.column_stack((topology.sources, topology.targets)).tolist())


@pytest.mark.parametrize("most_passes", [6, 0], ids=["stepping", "giving up"])
@pytest.mark.parametrize("kind", LENGTHS)
def test_stepping_finds_the_distances_of_igraph(tier, topology, kind, most_passes, monkeypatch):
    monkeypatch.setattr(_stepping, "_MOST_PASSES", most_passes)
    monkeypatch.setattr(_stepping, "_ARCS_PER_CALL", 500)
    weights, adjacency = LENGTHS[kind](np.random.default_rng(1), len(topology.sources)), topology.adjacency("both")
    network = Network(adjacency.offsets, adjacency.targets, weights[adjacency.edges], weights.min(), weights.max())
    assert _stepping.stepped_lengths(network, 3).tolist() == peer_of(topology).distances(3, weights=weights)[0]


@pytest.mark.parametrize("most", [0, 2, 2**40])
def test_peeling_finds_the_cores_of_igraph(tier, topology, most, monkeypatch):
    monkeypatch.setattr(_cores, "_ARCS_PER_RANGE", 700)
    cores = _cores.core_numbers(*_cores.without_repeats(topology.adjacency("both")), most=most)
    assert cores.tolist() == [min(core, most) for core in peer_of(topology).simplify().coreness()]
