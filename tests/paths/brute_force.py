"""Random multigraphs, and a slow, obvious enumerator of their paths to compare searches with."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product

from hypothesis import strategies as st

import uql

NODE_FILTERS = {
    "": lambda node, before: True,
    "{x > 0}": lambda node, before: node.x is not None and node.x > 0,
    "{x != 1}": lambda node, before: node.x not in (None, 1),
    '{_id == "n1"}': lambda node, before: node.uuid == 1,
    "{_uuid in [2, 3] && x is not null}": lambda node, before: node.uuid in (2, 3) and node.x is not None,
}
EDGE_FILTERS = {
    "": lambda edge, before: True,
    "{w > 0}": lambda edge, before: edge.w is not None and edge.w > 0,
    "{w == 2}": lambda edge, before: edge.w == 2,
    "{@one}": lambda edge, before: edge.directed,
    "[1, 2, 5]": lambda edge, before: edge.uuid in (1, 2, 5),
}
LOOKING_BACK = {
    "{_uuid > prev_n._uuid}": lambda node, before: before is None or node.uuid > before.uuid,
    "{_uuid > prev_e._uuid}": lambda edge, before: before is None or edge.uuid > before.uuid,
}
FILTERS = {"node": NODE_FILTERS | LOOKING_BACK, "edge": EDGE_FILTERS | LOOKING_BACK}


@dataclass(frozen=True)
class Node:
    uuid: int
    x: int | None


@dataclass(frozen=True)
class Edge:
    uuid: int
    start: Node
    end: Node
    w: int | None
    directed: bool


@dataclass
class Net:
    nodes: list
    edges: list
    late: int  # how many edges arrive after the adjacency is built
    deleted: set

    def connect(self):
        import polars as pl

        db = uql.connect()
        db.execute('create().node_property(@default, "x", int32).edge_schema("one").edge_property(@one, "w", int32)')
        db.execute("insert().into(@default).nodes($r)", {"r": [{"_id": f"n{n.uuid}", "x": n.x} for n in self.nodes]})
        if not all(edge.directed for edge in self.edges):
            db.load_edges(pl.DataFrame({"src": ["n1"], "dst": ["n1"], "w": [0]}), "two", directed=False)
            db.execute("delete().edges()")
        for index, edge in enumerate(self.edges):
            if index == len(self.edges) - self.late:
                db.execute("n().e().n().re().n().le().n() as p return count(p)")
            record = {"_from_uuid": edge.start.uuid, "_to_uuid": edge.end.uuid, "w": edge.w}
            db.execute(f"insert().into(@{'one' if edge.directed else 'two'}).edges($r)", {"r": record})
        db.execute("delete().edges($gone)", {"gone": sorted(self.deleted)})
        return db

    def arcs(self, node, step):
        for edge in (edge for edge in self.edges if edge.uuid not in self.deleted):
            if edge.start == node and (step != "le" or not edge.directed or edge.end == node):
                yield edge, edge.end
            elif edge.end == node and (step != "re" or not edge.directed):
                yield edge, edge.start


@st.composite
def nets(draw):
    value = st.sampled_from([1, 2, 0, 3, None])
    nodes = [Node(uuid, draw(value)) for uuid in range(1, draw(st.integers(3, 6)) + 1)]
    end, directed = st.sampled_from(nodes), st.sampled_from([True] if draw(st.booleans()) else [True, True, False])
    edges = [Edge(i, draw(end), draw(end), draw(value), draw(directed)) for i in range(1, draw(st.integers(4, 10)) + 1)]
    return Net(nodes, edges, draw(st.integers(0, 3)), draw(st.sets(st.integers(1, 12), max_size=1)))


@dataclass(frozen=True)
class Step:
    method: str = "e"
    edge: str = ""
    inner: str = ""
    least: int = 1
    most: int = 1
    node: str = ""
    shortest: bool = False

    def text(self, alias=""):
        is_single = self.least == self.most == 1 and not self.shortest
        length = "" if is_single else f".nf({self.inner})[{'*' if self.shortest else self.least}:{self.most}]"
        return f".{self.method}({self.edge}){length}.n({self.node}{alias})"


def node_filters(*, look_back=False):
    return st.sampled_from(["", *NODE_FILTERS, *(["{_uuid > prev_n._uuid}"] if look_back else [])])


@st.composite
def steps(draw, *, look_back=False):
    least, most = draw(st.sampled_from([(1, 1), (1, 1), (2, 2), (1, 3), (0, 2), (2, 3)]))
    edge = draw(st.sampled_from(["", "", *EDGE_FILTERS, *(["{_uuid > prev_e._uuid}"] if look_back else [])]))
    node = node_filters(look_back=look_back)
    return Step(draw(st.sampled_from(["e", "re", "le"])), edge, draw(node), least, most, draw(node))


def extensions(net, nodes, edges, step, taken=0):
    """Yield each way to finish a step from a path that has taken some of its edges."""
    before = nodes[-2] if len(nodes) > 1 else None
    if taken >= step.least and FILTERS["node"][step.node](nodes[-1], before):
        yield nodes, edges
    if taken < step.most and (not taken or FILTERS["node"][step.inner](nodes[-1], before)):
        for edge, other in net.arcs(nodes[-1], step.method):
            if edge not in edges and FILTERS["edge"][step.edge](edge, edges[-1] if edges else None):
                yield from extensions(net, (*nodes, other), (*edges, edge), step, taken + 1)


def best(paths, cost=lambda path: len(path[1])):
    """Keep the cheapest paths between each two ends."""
    by_ends = defaultdict(list)
    for path in paths:
        by_ends[path[0][0], path[0][-1]].append(path)
    return [path for tied in by_ends.values() for path in tied if cost(path) == min(map(cost, tied))]


def matches(net, first, pattern):
    paths = [((node,), ()) for node in net.nodes if FILTERS["node"][first](node, None)]
    for step in pattern:
        found = [
            [p for p in extensions(net, *path, step) if not step.shortest or p[0][-1] != path[0][-1]] for path in paths
        ]
        paths = [path for each in found for path in (best(each) if step.shortest else each)]
    return paths


def frontiers(net, start, pattern):
    """The nodes of a k-hop template, each with the fewest hops at which some choice of lengths ends on it."""
    found = {}
    for lengths in product(*(range(step.least, step.most + 1) for step in pattern)):
        frontier, seen = {start}, {start}
        for step, length in zip(pattern, lengths, strict=True):
            if not length:
                frontier = {node for node in frontier if NODE_FILTERS[step.node](node, None)}
            for hop in range(1, length + 1):
                passes = NODE_FILTERS[step.node if hop == length else step.inner]
                arcs = (arc for node in frontier for arc in net.arcs(node, step.method))
                frontier = {
                    node for edge, node in arcs if EDGE_FILTERS[step.edge](edge, None) and passes(node, None)
                } - seen
                seen |= frontier
        for node in frontier:
            found[node] = min(found.get(node, 99), sum(lengths))
    return found


def expected(paths):
    return sorted(([node.uuid for node in nodes], [edge.uuid for edge in edges]) for nodes, edges in paths)


def listed(db, query):
    paths = db.execute(f"{query} return p").to_dict()["p"]
    return sorted(([n["_uuid"] for n in p["nodes"]], [e["_uuid"] for e in p["edges"]]) for p in paths)
