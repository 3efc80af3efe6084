"""Communities in the edges. Found partitions are judged by their modularity, which igraph computes."""

import networkit
import numpy as np

from benchmarks.harness import Case

COMMUNITIES_ONLY = ("communities",)
MODULARITY_SLACK = 0.005


def _networkit(detector):
    def prepare(graph):
        theirs = graph.networkit()
        return lambda: detector(theirs).run().getPartition().getVector()

    return prepare


def _modularity(graph, labels):
    return graph.igraph().modularity(np.unique(labels, return_inverse=True)[1].tolist())


def _as_modular(graph, frame, labels):
    return _modularity(graph, frame[:, 2].to_numpy()) >= _modularity(graph, labels) - MODULARITY_SLACK


def _is_partition(graph, frame, _):
    """Every node has a row, and each community is named by its lowest `_uuid`."""
    names, firsts = np.unique(frame["community_id"], return_index=True)
    return len(frame) == graph.node_count and np.array_equal(names, firsts + 1)


def _igraph(method, *arguments):
    def prepare(graph):
        detect = getattr(graph.igraph(), method)
        return lambda: detect(*arguments).membership

    return prepare


def _labels_are_heaviest(graph, frame, _):
    from scipy import sparse

    ours, nodes = frame["label_1"].to_numpy(), np.arange(graph.node_count)
    votes = graph.scipy() @ sparse.csr_array((np.ones(len(ours)), (nodes, ours)))
    return np.array_equal(votes[nodes, ours], votes.max(axis=1).toarray())


def _baseline_hanp(graph, *, rounds=5, m=0.5, delta=0.125):
    from scipy import sparse

    matrix, count = graph.scipy(), graph.node_count
    nodes, degrees = np.arange(count), np.diff(matrix.indptr)
    hearers, firsts = np.repeat(nodes, degrees), matrix.indptr[:-1][degrees > 0]

    def propagate():
        labels, scores = nodes.copy(), np.ones(count)
        for _ in range(rounds):
            votes = matrix @ sparse.csr_array((scores * degrees**m, (nodes, labels)), shape=(count, count))
            starts, voted = votes.indptr[:-1][degrees > 0], labels.copy()
            most = np.repeat(np.maximum.reduceat(votes.data, starts), np.diff(votes.indptr)[degrees > 0])
            voted[degrees > 0] = np.minimum.reduceat(
                np.where(votes.data >= most * (1 - 1e-12), votes.indices, count), starts
            )
            offered = np.where(labels[matrix.indices] == voted[hearers], scores[matrix.indices], -np.inf)
            scores[degrees > 0] = np.maximum.reduceat(offered, firsts)
            labels, scores = voted, scores - delta * (voted != labels)
        return labels + 1, scores

    return propagate


def _igraph_modularity(graph):
    theirs, groups = graph.igraph(), graph.node_properties["group"].to_list()
    return lambda: theirs.modularity(groups)


def _networkit_modularity(graph):
    theirs, groups = graph.networkit(), networkit.Partition(graph.node_count, graph.node_properties["group"].to_list())
    return lambda: networkit.community.Modularity().getQuality(groups, theirs)


def _baseline_conductance(graph):
    groups = graph.node_properties["group"].to_numpy().astype(np.uint8)

    def measure():
        count = int(groups.max()) + 1
        between = np.bincount(groups[graph.sources] * count + groups[graph.targets], minlength=count**2)
        between = between.reshape(count, count) + between.reshape(count, count).T
        volumes = between.sum(axis=1)
        return (volumes - between.diagonal()) / np.minimum(volumes, volumes.sum() - volumes)

    return measure


def _colors_are_proper_and_few(graph, frame, colors):
    """igraph picks the next node by its coloured neighbours, which can save a colour or two."""
    ours = frame["community_id"].to_numpy()
    return (ours[graph.sources] != ours[graph.targets]).all() and ours.max() <= max(colors) + 2


CASES = [
    Case(
        "louvain",
        "algo(louvain).params() as r return r",
        {"NetworKit": _networkit(networkit.community.PLM), "igraph": _igraph("community_multilevel")},
        _is_partition,
        as_good=_as_modular,
    ),
    Case(
        "leiden",
        "algo(leiden).params() as r return r",
        {
            "igraph": _igraph("community_leiden", "modularity"),
            "NetworKit": _networkit(networkit.community.ParallelLeiden),
        },
        _is_partition,
        as_good=_as_modular,
        nodes=100_000,
    ),
    Case(
        "lpa",
        "algo(lpa).params() as r return r",
        {"NetworKit": _networkit(networkit.community.PLP), "igraph": _igraph("community_label_propagation")},
        _labels_are_heaviest,
        as_good=_as_modular,
    ),
    Case(
        "hanp",
        "algo(hanp).params({loop_num: 5, m: 0.5, delta: 0.125}) as r return r",
        {"baseline SciPy": _baseline_hanp},
        lambda _, frame, theirs: (
            np.array_equal(frame["label_1"], theirs[0]) and np.allclose(frame["score_1"], theirs[1])
        ),
        nodes=100_000,
        shapes=COMMUNITIES_ONLY,
    ),
    Case(
        "modularity",
        'algo(modularity).params({community_property: "group"}) as r return r',
        {"igraph": _igraph_modularity, "NetworKit": _networkit_modularity},
        lambda _, frame, theirs: abs(frame["modularity"][0] - theirs) < 1e-9,
        shapes=COMMUNITIES_ONLY,
    ),
    Case(
        "conductance",
        'algo(conductance).params({community_property: "group"}) as r return r',
        {"baseline NumPy": _baseline_conductance},
        lambda _, frame, theirs: np.allclose(frame["conductance"], theirs, rtol=1e-12),
        shapes=COMMUNITIES_ONLY,
    ),
    Case(
        "k1_coloring",
        "algo(k1_coloring).params() as r return r",
        {"igraph": lambda graph: graph.igraph().vertex_coloring_greedy},
        _colors_are_proper_and_few,
        shapes=COMMUNITIES_ONLY,
    ),
]
