"""What the tests of community algorithms share: the definitions, written out on dense matrices."""

import numpy as np

from uql_engine.catalog.writeback import property_values, write_files
from uql_engine.formats.writing import OutputFolder, TextOptions


def weight_matrix(sample, weight=None, direction="both", self_loops=1):
    """Row v holds the weights of v's arcs. `self_loops` applies where direction is ignored."""
    matrix = np.zeros((sample.node_count, sample.node_count))
    for edge, ends in enumerate(sample.edges):
        matrix[tuple(ends)] += sample.edge_properties[weight][edge] if weight else 1
    if direction == "both" or not sample.directed:
        return matrix + matrix.T + (self_loops - 2) * np.diag(matrix.diagonal())
    return matrix if direction == "out" else matrix.T


def groups_of(labels):
    """The sets of nodes that share a label; a node with None is alone."""
    groups = {}
    for node, label in enumerate(labels):
        groups.setdefault((node,) if label is None else label, set()).add(node)
    return list(groups.values())


def modularity_by_definition(sample, labels, weight=None, gamma=1.0, direction="both", self_loops=1):
    matrix = weight_matrix(sample, weight, direction, self_loops if direction == "both" else 1)
    if not matrix.any():
        return 0.0
    matrix /= matrix.sum()
    surplus = matrix - gamma * np.outer(matrix.sum(axis=1), matrix.sum(axis=0))
    return sum(surplus[np.ix_(list(group), list(group))].sum() for group in groups_of(labels))


def written(answer, folder, key="filename"):
    """The lines of a file writeback."""
    write_files(answer.run, {key: f"{key}.csv"}, OutputFolder(folder), TextOptions())
    return (folder / f"{key}.csv").read_text().splitlines()


def stored(answer):
    """The type and values of each property that writing `p` makes."""
    properties = property_values(answer.run, {"property": "p"})
    return {each.property.name: (each.property.type, each.values.to_list()) for each in properties}
