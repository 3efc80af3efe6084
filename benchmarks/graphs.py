"""Seeded graphs of several shapes. All are directed and simple, with no edge in both directions, and weights 1 to 9."""

import gzip
import lzma
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse, spatial

EDGES_PER_NODE = 10


@dataclass
class Input:
    """One graph, in each library's own form. Building those is never timed."""

    name: str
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
        def build():
            values = self.weights if weighted else np.ones(len(self.sources))
            ends = (self.sources.astype(np.int32), self.targets.astype(np.int32))
            matrix = sparse.csr_array((values, ends), shape=(self.node_count, self.node_count))
            return matrix if directed else (matrix + matrix.T).tocsr()

        return self._form(("scipy", directed, weighted), build)

    def rustworkx(self, *, directed=False):
        """Each edge holds its weight."""
        import rustworkx

        def build():
            graph = rustworkx.PyDiGraph() if directed else rustworkx.PyGraph()
            graph.add_nodes_from(range(self.node_count))
            graph.add_edges_from(zip(self.sources.tolist(), self.targets.tolist(), self.weights.tolist(), strict=True))
            return graph

        return self._form(("rustworkx", directed), build)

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


def citations(node_count, random):
    """Each node cites earlier ones, the recent and the much cited most: no cycles, and a long tail of degrees."""
    sources = np.repeat(np.arange(node_count), EDGES_PER_NODE)
    targets = (sources * random.random(len(sources)) ** 0.2).astype(np.int64)
    copied = random.random(len(sources)) < 0.5
    for _ in range(4):  # cite what a cited node cites
        targets = np.where(copied, targets[targets * EDGES_PER_NODE], targets)
        copied &= random.random(len(sources)) < 0.5
    return sources, targets


def geometric(node_count, random):
    """Points in the plane, joined where they are close: many triangles and a large diameter."""
    points = random.random((node_count, 2))
    pairs = spatial.KDTree(points).query_pairs((8 / np.pi / node_count) ** 0.5, output_type="ndarray")
    return np.where(random.random(len(pairs)) < 0.5, pairs.T, pairs.T[::-1])


def small_world(node_count, random):
    """A ring whose nodes each point to the next five, with one edge in fifty led elsewhere (Watts and Strogatz)."""
    sources = np.repeat(np.arange(node_count), 5)
    targets = (sources + np.tile(np.arange(1, 6), node_count)) % node_count
    return sources, np.where(random.random(len(sources)) < 0.02, random.integers(0, node_count, len(sources)), targets)


def payments(node_count, random):
    """Four edges to a node, with both ends drawn from unrelated power laws: hubs, and very many leaves."""
    sources, targets = (node_count * random.random((2, 4 * node_count)) ** [[2], [4]]).astype(np.int64)
    return sources, random.permutation(node_count)[targets]


def mesh(node_count, random):
    """The Delaunay triangles of points in the plane."""
    corners = spatial.Delaunay(random.random((node_count, 2))).simplices.astype(np.int64)
    return corners.ravel(), corners[:, [1, 2, 0]].ravel()


def coauthors(node_count, random):
    """Papers join all their two to six authors, who mostly work in one field: many overlapping cliques."""
    papers = node_count * 3 // 4
    fields = random.integers(0, node_count, (papers, 1)) // 300 * 300
    authors = np.where(random.random((papers, 6)) < 0.9, fields, random.integers(0, node_count, (papers, 6)))
    authors = (authors + (300 * random.random((papers, 6)) ** 2).astype(np.int64)) % node_count
    earlier, later = np.triu_indices(6, 1)
    signs = later < random.integers(2, 7, (papers, 1))
    return authors[:, earlier][signs], authors[:, later][signs]


_DENSITIES = {communities: 9.7, rmat: 9.3, roads: 1.39, citations: 9.5, geometric: 3.98}  # edges a node
_DENSITIES |= {small_world: 4.99, payments: 3.95, mesh: 2.99, coauthors: 4.9}
_MAKERS = {make.__name__: make for make in _DENSITIES}
SHAPES = (*_MAKERS, "communities-local", "rmat-local", "roads-local")


def nodes_for(shape, edge_count):
    """Return the node count at which a shape has `edge_count` edges, or a few more."""
    return int(edge_count / _DENSITIES[_MAKERS[shape.removesuffix("-local")]])


def generate(shape, node_count, seed=0):
    """Nodes are numbered, and edges listed, at random. A `-local` shape keeps its own numbers, and edges by source."""
    random = np.random.default_rng(seed)
    sources, targets = _simple(*_MAKERS[shape.removesuffix("-local")](node_count, random), node_count)
    if shape.endswith("-local"):
        order, names = np.argsort(sources, kind="stable"), np.arange(node_count)
    else:
        order, names = random.permutation(len(sources)), random.permutation(node_count)
    return Input(shape, node_count, names[sources[order]], names[targets[order]], _weights(len(order), random))


def read_all(folder):
    """Yield the edge lists in a folder, in their own order, less loops and repeated pairs."""
    for path in sorted(folder.glob("*.[gx]z")):
        with (gzip if path.suffix == ".gz" else lzma).open(path, "rt") as lines:
            rows = [line.replace(",", " ").split()[:2] for line in lines if line[0].isdigit()]
        ids, ends = np.unique(np.array(rows, np.int64).T, return_inverse=True)
        sources, targets = _simple(*ends, len(ids))
        yield Input(
            path.name.split(".")[0], len(ids), sources, targets, _weights(len(sources), np.random.default_rng(0))
        )


def _simple(sources, targets, node_count):
    pairs = pl.Series(np.minimum(sources, targets) * node_count + np.maximum(sources, targets))
    kept = pairs.is_first_distinct().to_numpy() & (sources != targets)
    return sources[kept], targets[kept]


def _weights(count, random):
    return random.integers(1, 10, count) * 1.0
