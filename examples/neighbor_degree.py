"""A plug-in: the mean degree of each node's neighbours.

Try it with:

    uql --plugin examples/neighbor_degree.py follows.csv -c "algo(neighbor_degree).params({limit: 5}) as r return r"
"""

import numpy as np

import uql


@uql.algorithm(uql.Shape({"mean": float}, stats=["highest"]), example='{order: "desc", limit: 3}')
def neighbor_degree(graph: uql.GraphView, *, direction: uql.Directed = "both") -> uql.Output:
    """The mean degree of each node's neighbours.

    Each edge adds one term, so parallel edges each count. A node without neighbours gets 0.
    """
    arcs = graph.adjacency(direction)
    means = np.zeros(graph.node_count)
    uql.run_ranges(_mean_degrees, uql.split_by_load(arcs.offsets), arcs.offsets, arcs.targets, arcs.degrees, means)
    return uql.Output({"mean": means}, {"highest": means.max(initial=0.0)})


@uql.kernel
def _mean_degrees(start, stop, offsets, targets, degrees, means):
    for node in range(start, stop):
        for arc in range(offsets[node], offsets[node + 1]):
            means[node] += degrees[targets[arc]]
        means[node] /= max(degrees[node], 1)
