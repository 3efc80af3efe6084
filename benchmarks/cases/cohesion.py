"""Triangles, and the dense parts of a graph."""

import heapq
from math import ceil

import networkit as nk
import numpy as np

from benchmarks.cases.connectivity import igraph_call, networkit_call, same_value
from benchmarks.cases.distances import COMMUNITIES, igraph_method, same, statement
from benchmarks.harness import MEDIUM, SMALL, TINY, Case

TRUSS, CONNECTIVITY, SHARE, SEEDS = 5, 10, 0.4, 10


def networkit_clustering(peer):
    return nk.centrality.LocalClusteringCoefficient(peer, turbo=True).run().scores()


def networkit_triangles(graph):
    """Its quickest count is by way of the clustering coefficients."""
    peer = graph.networkit()
    degrees = np.bincount(np.concatenate((graph.sources, graph.targets)), minlength=graph.node_count)
    return lambda: round(np.dot(networkit_clustering(peer), degrees * (degrees - 1)) / 6)


def igraph_triangles(graph):
    """The transitivity counts triangles without listing them."""
    peer = graph.igraph()
    degrees = np.array(peer.degree())
    return lambda: round(peer.transitivity_undirected() * np.dot(degrees, degrees - 1) / 6)


def scipy_truss(graph):
    def truss(matrix):
        while (kept := (matrix @ matrix).multiply(matrix) >= TRUSS - 2).nnz < matrix.nnz:
            matrix = kept.astype(np.float64)
        return matrix

    whole = graph.scipy()
    return lambda: truss(whole)


def same_truss(graph, frame, matrix):
    return np.array_equal(frame["edge"] - 1, np.flatnonzero(matrix[graph.sources, graph.targets]))


def igraph_edge_connected(peer):
    """Split the k-core at its least cut until none is below k."""
    peer.vs["node"] = range(peer.vcount())
    found, parts = [], [peer]
    while parts:
        part = parts.pop()
        core = part.induced_subgraph(np.flatnonzero(np.array(part.coreness()) >= CONNECTIVITY))
        for component in core.decompose():
            cut = component.mincut()
            if cut.value >= CONNECTIVITY:
                found.append(component.vs["node"])
            else:
                parts += [component.induced_subgraph(side) for side in cut.partition]
    return found


def same_groups(graph, frame, groups):
    expected = sorted((node + 1, min(group) + 1) for group in groups for node in group)
    return frame.select("_uuid", "community_id").rows() == expected


def numpy_cohesions(graph):
    matrix = graph.scipy()
    neighbors = np.split(matrix.indices, matrix.indptr[1:-1])
    needs = np.array([ceil(round(SHARE * len(around), 9)) for around in neighbors])

    def grow(seed):
        member, lack, short = np.arange(len(needs)) == seed, needs.copy(), [seed]
        lack[neighbors[seed]] -= 1
        while short:
            if lack[short[0]] <= 0:
                heapq.heappop(short)
                continue
            outside = neighbors[short[0]][~member[neighbors[short[0]]]]
            best = outside[np.lexsort((outside, lack[outside] - needs[outside], lack[outside].clip(0)))[0]]
            member[best] = True
            lack[neighbors[best]] -= 1
            heapq.heappush(short, best)
        return member, lack

    def prune(seed, member, lack):
        needed = {seed}
        for tried in np.flatnonzero(member)[::-1]:
            if not member[tried]:
                continue
            rest, rest_lack, falling = member.copy(), lack.copy(), [tried]
            rest[tried] = False
            while falling and needed.isdisjoint(falling):
                around = neighbors[falling.pop()]
                rest_lack[around] += 1
                fallen = around[rest[around] & (rest_lack[around] > 0)]
                rest[fallen] = False
                falling += fallen.tolist()
            if falling:
                needed.add(tried)
            else:
                member, lack = rest, rest_lack
        return (np.flatnonzero(member) + 1).tolist()

    return lambda: [prune(seed, *grow(seed)) for seed in range(SEEDS)]


CASES = [
    Case(
        "triangle_counting",
        statement("triangle_counting"),
        {"NetworKit": networkit_triangles, "igraph": igraph_triangles},
        same_value,
    ),
    Case(
        "clustering_coefficient",
        statement("clustering_coefficient"),
        {
            "NetworKit": networkit_call(networkit_clustering),
            "igraph": igraph_method("transitivity_local_undirected", mode="zero"),
        },
        same("centrality"),
    ),
    Case(
        "k_core",
        statement("k_core"),
        {
            "NetworKit": networkit_call(lambda peer: nk.centrality.CoreDecomposition(peer).run().scores()),
            "igraph": igraph_method("coreness"),
        },
        same("core"),
    ),
    Case(
        "k_truss", statement("k_truss", f"k: {TRUSS}"), {"baseline SciPy": scipy_truss}, same_truss, MEDIUM, COMMUNITIES
    ),
    Case(
        "kcc",
        statement("kcc", f"k: {CONNECTIVITY}"),
        {"igraph mincut": igraph_call(igraph_edge_connected)},
        same_groups,
        TINY,
        COMMUNITIES,
    ),
    Case(
        "p_cohesion",
        statement("p_cohesion", f"p: {SHARE}, ids: {list(range(SEEDS))}"),
        {"baseline NumPy": numpy_cohesions},
        lambda graph, frame, sets: frame["uuids"].to_list() == sets,
        SMALL,
        COMMUNITIES,
    ),
]
