"""Seeded graphs of several shapes. All are directed and simple, with no edge in both directions, and weights 1 to 9."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

EDGES_PER_NODE = 10


@dataclass
class Input:
    """One graph, in each library's own form. Building those is never timed."""

    shape: str
    node_count: int
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __post_init__(self):
        self._forms = {}

    @cached_property
    def node_properties(self):
        """`x`, `y` and `z` are points around 8 centres, and `group` is the centre."""
        random = np.random.default_rng(1)
        group = random.integers(0, 8, self.node_count)
        points = random.normal(0, 4, (8, 3))[group] + random.normal(0, 1, (self.node_count, 3))
        return pl.DataFrame({"group": group, "x": points[:, 0], "y": points[:, 1], "z": points[:, 2]})

    @cached_property
    def ids(self):
        """Each node's `_id`, for baselines that name nodes in their results as uql does."""
        return np.arange(self.node_count).astype(str).astype(object)

    def connect(self, threads):
        """A new database in which node i has `_id` "i" and `_uuid` i + 1, and edges have `weight`."""
        import uql

        db = uql.connect(threads=threads)
        db.load_nodes(self.node_properties.with_row_index("id"), id="id")
        db.load_edges(pl.DataFrame({"src": self.sources, "dst": self.targets, "weight": self.weights}))
        return db

    def igraph(self, *, directed=False):
        """Edges have the attribute `weight`."""
        import igraph

        def build():
            graph = igraph.Graph(self.node_count, np.column_stack((self.sources, self.targets)), directed=directed)
            graph.es["weight"] = self.weights.tolist()
            return graph

        return self._form(("igraph", directed), build)

    def networkit(self, *, directed=False, weighted=False):
        import networkit

        def build():
            ends = (self.sources.astype(np.uint64), self.targets.astype(np.uint64))
            graph = networkit.Graph(self.node_count, weighted=weighted, directed=directed)
            graph.addEdges((self.weights, ends) if weighted else ends)
            return graph

        return self._form(("networkit", directed, weighted), build)

    def scipy(self, *, directed=False, weighted=False):
        from scipy import sparse

        def build():
            values = self.weights if weighted else np.ones(len(self.sources))
            ends = (self.sources.astype(np.int32), self.targets.astype(np.int32))
            matrix = sparse.csr_array((values, ends), shape=(self.node_count, self.node_count))
            return matrix if directed else (matrix + matrix.T).tocsr()

        return self._form(("scipy", directed, weighted), build)

    def networkx(self, *, directed=False):
        import networkx

        def build():
            graph = networkx.empty_graph(self.node_count, networkx.DiGraph if directed else networkx.Graph)
            edges = zip(self.sources.tolist(), self.targets.tolist(), self.weights.tolist(), strict=True)
            graph.add_weighted_edges_from(edges)
            return graph

        return self._form(("networkx", directed), build)

    def _form(self, key, build):
        if key not in self._forms:
            self._forms[key] = build()
        return self._forms[key]


def communities(node_count, random):
    """Planted groups of 20 to 500 nodes; four edges in five stay inside their group."""
    sizes = np.exp(random.uniform(np.log(20), np.log(500), node_count // 20 + 1)).astype(np.int64)
    bounds = np.minimum(np.concatenate(([0], np.cumsum(sizes))), node_count)
    sources = random.integers(0, node_count, node_count * EDGES_PER_NODE * 21 // 20)
    group = bounds.searchsorted(sources, side="right") - 1
    inside = random.integers(bounds[group], bounds[group + 1])
    return sources, np.where(random.random(len(sources)) < 0.8, inside, random.integers(0, node_count, len(sources)))


def rmat(node_count, random):
    """Recursive quadrants with the Graph 500 probabilities: a few huge hubs, and many isolated nodes."""
    count = node_count * EDGES_PER_NODE * 21 // 20
    sources, targets = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for _ in range((node_count - 1).bit_length()):
        draw = random.random(count, np.float32)
        sources = 2 * sources + (draw > 0.76)
        targets = 2 * targets + (((draw > 0.57) & (draw <= 0.76)) | (draw > 0.95))
    return sources % node_count, targets % node_count


def roads(node_count, random):
    """A square grid with three streets in ten removed: low degrees and a large diameter."""
    side = int(node_count**0.5)
    grid = np.arange(side * side).reshape(side, side)
    sources = np.concatenate((grid[:, :-1].ravel(), grid[:-1].ravel()))
    targets = np.concatenate((grid[:, 1:].ravel(), grid[1:].ravel()))
    kept, flipped = random.random(len(sources)) < 0.7, random.random(len(sources)) < 0.5
    return np.where(flipped, targets, sources)[kept], np.where(flipped, sources, targets)[kept]


SHAPES = {"communities": communities, "rmat": rmat, "roads": roads}


def generate(shape, node_count, seed=0):
    """Nodes are numbered, and edges listed, in random order."""
    random = np.random.default_rng(seed)
    sources, targets = SHAPES[shape](node_count, random)
    pairs = pl.Series(np.minimum(sources, targets) * node_count + np.maximum(sources, targets))
    kept = random.permutation(np.flatnonzero(pairs.is_first_distinct().to_numpy() & (sources != targets)))
    names = random.permutation(node_count)
    return Input(shape, node_count, names[sources[kept]], names[targets[kept]], random.integers(1, 10, len(kept)) * 1.0)
