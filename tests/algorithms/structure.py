"""What the tests of the connectivity algorithms share."""

from collections import Counter

import networkx as nx
from hypothesis import strategies as st

from tests.algorithms.support import multigraphs
from uql_engine.catalog.writeback import property_values, write_files
from uql_engine.formats.writing import OutputFolder, TextOptions


def any_multigraphs(**options):
    return st.booleans().flatmap(lambda directed: multigraphs(directed=directed, **options))


def simple_graph(sample):
    """Without direction or loops. Each edge's `count` is the number of parallel edges that it stands for."""
    graph = nx.empty_graph(sample.node_count)
    counts = Counter((min(edge), max(edge)) for edge in sample.edges if edge[0] != edge[1])
    graph.add_edges_from((*pair, {"count": count}) for pair, count in counts.items())
    return graph


def edges_within(sample, graph):
    """The `_uuid`s of the edges whose ends are joined in a NetworkX graph."""
    return [uuid for uuid, edge in enumerate(sample.edges, 1) if graph.has_edge(*edge)]


def file_lines(answer, folder, key="filename"):
    write_files(answer.run, {key: "out.csv"}, OutputFolder(folder), TextOptions())
    return (folder / "out.csv").read_text().splitlines()


def written_values(answer):
    """What writeback would store, by node or edge index."""
    (written,) = property_values(answer.run, {"property": "p"})
    return dict(zip(written.serials.tolist(), written.values.to_list(), strict=True))
