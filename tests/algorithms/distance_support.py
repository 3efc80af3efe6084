"""Slow, obvious distances for the tests of the searches."""

import networkx as nx
from hypothesis import strategies as st

from tests.algorithms.support import Sample, multigraphs
from uql_engine.catalog.writeback import write_files
from uql_engine.formats.writing import OutputFolder, TextOptions

directions = st.sampled_from(["in", "out", "both"])
weightings = st.sampled_from([None, "w"])


def any_graphs(**options):
    return multigraphs(**options) | multigraphs(directed=False, **options)


def followed(sample, direction):
    """The NetworkX multigraph whose edges lead the way that `direction` follows them."""
    if not sample.directed:
        return sample.networkx()
    if direction == "both":
        return Sample(**{**vars(sample), "directed": False}).networkx()
    return sample.networkx() if direction == "out" else sample.networkx().reverse()


def distances_to_others(sample, direction, weight=None):
    found = nx.all_pairs_dijkstra_path_length(followed(sample, direction), weight=weight or (lambda *_: 1))
    return {node: {other: far for other, far in row.items() if other != node} for node, row in found}


def chain(node_count):
    return Sample(node_count, [(node, node + 1) for node in range(node_count - 1)])


def grid(side):
    edges = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)).edges
    return Sample(side * side, list(edges))


def file_lines(answer, folder, key="filename"):
    write_files(answer.run, {key: "out.csv"}, OutputFolder(folder), TextOptions())
    return (folder / "out.csv").read_text().splitlines()


def shortest_paths(sample, direction, source, goal, weight, max_hop=None):
    """The (cost, nodes, edge uuids) of each cheapest simple path: fewest edges first, then lowest from the end."""
    found = []
    for steps in nx.all_simple_edge_paths(followed(sample, direction), source, goal, max_hop):
        edges = [edge for _, _, edge in steps]
        cost = sum(sample.edge_properties[weight][edge - 1] if weight else 1 for edge in edges)
        found.append((cost, [source, *(end for _, end, _ in steps)], edges))
    least = min((cost for cost, _, _ in found), default=0)
    return sorted((path for path in found if path[0] == least), key=lambda path: (len(path[2]), path[2][::-1]))
