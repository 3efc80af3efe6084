"""Influence maximisation, which no peer offers."""

import numpy as np

from benchmarks.harness import TINY, Case

SEEDS, SIMULATIONS, CHANCE = 5, 200, 0.08


def _worlds(graph, count, seed):
    """One block-diagonal matrix with the live edges of every simulation."""
    from scipy import sparse

    worlds, edges = np.nonzero(np.random.default_rng(seed).random((count, len(graph.sources)), np.float32) < CHANCE)
    ends = (graph.sources[edges] + worlds * graph.node_count, graph.targets[edges] + worlds * graph.node_count)
    return sparse.csr_array((np.ones(len(edges), np.bool_), ends), shape=(count * graph.node_count,) * 2)


def _reached(starts, live):
    reached = frontier = starts
    while frontier.nnz:
        frontier = (frontier @ live) > reached
        reached = reached + frontier
    return reached


def _baseline(graph):
    from scipy import sparse

    def choose():
        live = _worlds(graph, SIMULATIONS, seed=0)
        reach = _reached(sparse.eye_array(live.shape[0], dtype=np.bool_, format="csr"), live)
        unreached, chosen = np.ones(live.shape[0]), []
        for _ in range(SEEDS):
            chosen.append((reach @ unreached).reshape(SIMULATIONS, -1).sum(axis=0).argmax())
            unreached[reach[np.arange(chosen[-1], live.shape[0], graph.node_count)].indices] = 0
        return chosen

    return choose


def _spreads_as_far(graph, frame, theirs):
    """Both choices face new simulations. Each was made on a sample, so they differ by chance."""
    from scipy import sparse

    live = _worlds(graph, 1000, seed=1)

    def spread(nodes):
        starts = np.tile(np.isin(np.arange(graph.node_count), nodes), 1000)
        return _reached(sparse.csr_array(starts[None]), live).nnz

    return spread(frame["_uuid"].to_numpy() - 1) >= 0.85 * spread(theirs)


CASES = [
    Case(
        "celf",
        f"algo(celf).params({{seedSetSize: {SEEDS}, monteCarloSimulations: {SIMULATIONS}, "
        f"propagationProbability: {CHANCE}}}) as r return r",
        {"baseline SciPy": _baseline},
        _spreads_as_far,
        nodes=TINY,
        shapes=("communities",),
    )
]
