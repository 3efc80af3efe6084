"""Small graphs for tests, as engine snapshots and as NetworkX oracles. Node i has `_id` str(i) and `_uuid` i + 1."""

from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import polars as pl
from hypothesis import strategies as st

from uql_engine import arrays
from uql_engine.catalog.registry import Registry
from uql_engine.catalog.run import Run
from uql_engine.graph.schema import Property, type_name_of
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.view import GraphView
from uql_engine.runtime import Job


@dataclass
class Sample:
    node_count: int
    edges: list  # (start, end) pairs; edge i has `_uuid` i + 1
    edge_properties: dict = field(default_factory=dict)
    node_properties: dict = field(default_factory=dict)
    directed: bool = True

    def snapshot(self):
        graph = Graph().with_nodes("default", pl.Series(np.arange(self.node_count)))
        graph = graph.with_elements(graph.edges.with_schema("link", directed=self.directed))
        ends = np.array(self.edges, np.uint32).reshape(-1, 2)
        graph = graph.with_edges("link", ends[:, 0], ends[:, 1])
        sides = ((graph.nodes, "default", self.node_properties), (graph.edges, "link", self.edge_properties))
        for elements, schema, properties in sides:
            for name, values in properties.items():
                column = pl.Series(values, strict=False)
                column = column.cast(pl.Float64) if column.dtype == pl.Null else column
                elements = elements.with_property(schema, Property(name, type_name_of(column.dtype)))
                elements = elements.with_values(schema, arrays.indices(0, len(column)), {name: column})
            graph = graph.with_elements(elements)
        return graph

    def networkx(self):
        """A MultiDiGraph, or a MultiGraph if undirected, whose edge keys are the edges' `_uuid`s."""
        graph = nx.MultiDiGraph() if self.directed else nx.MultiGraph()
        for node in range(self.node_count):
            graph.add_node(node, **{name: values[node] for name, values in self.node_properties.items()})
        for edge, (start, end) in enumerate(self.edges):
            graph.add_edge(
                start, end, edge + 1, **{name: values[edge] for name, values in self.edge_properties.items()}
            )
        return graph


@dataclass
class Answer:
    rows: pl.DataFrame
    stats: dict
    warnings: list
    run: Run

    def by_node(self, column):
        return dict(zip(self.rows["_id"].cast(pl.Int64), self.rows[column].to_list(), strict=True))


def run(name, sample, *, threads=2, **params):
    """Run an algorithm, through the same checks and row selection as a statement."""
    algorithm = Registry().get(name)
    call = algorithm.call([algorithm.argument(key, value) for key, value in params.items()])
    with Job(threads=threads) as job:
        started = Run(call, GraphView.of(sample.snapshot()))
        return Answer(pl.concat(started.batches()), started.stats, job.warnings, started)


@st.composite
def multigraphs(draw, *, min_nodes=0, max_nodes=9, max_edges=24, weights=(0.5, 1.0, 1.5, 2.0, 4.0), directed=True):
    """Graphs with loops, parallel edges and isolated nodes, and an edge property `w`."""
    node_count = draw(st.integers(min_nodes, max_nodes))
    edge_count = draw(st.integers(0, max_edges)) if node_count else 0
    node = st.integers(0, max(node_count - 1, 0))
    edges = [(draw(node), draw(node)) for _ in range(edge_count)]
    return Sample(node_count, edges, {"w": [draw(st.sampled_from(weights)) for _ in edges]}, directed=directed)


def random_graph(node_count, edge_count, seed=0):
    """A larger seeded multigraph with an edge property `w`, for tests that need several ranges of work."""
    random = np.random.default_rng(seed)
    edges = random.integers(0, node_count, (edge_count, 2)).tolist()
    return Sample(node_count, edges, {"w": random.integers(1, 10, edge_count).astype(float).tolist()})
