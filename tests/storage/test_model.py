"""Random writes, reopening and reads, against dicts."""

import copy
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import uql
from tests.storage.support import one

picks = st.integers(0, 10_000)
numbers = st.none() | st.integers(-(2**63), 2**63 - 1)
texts = st.none() | st.text(max_size=20)
has_nodes = precondition(lambda self: self.nodes)


class Abandon(Exception):
    pass


class StoredGraph(RuleBasedStateMachine):
    """`nodes` maps each `_id` to its `_uuid` and properties, and `edges` each `_uuid` to its ends and weight."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.db = uql.connect(self.folder / "0")
        self.db.execute(
            'create().node_property(@default, "x", int64).node_property(@default, "note", string)'
            '.node_property(@default, "degree", double).edge_property(@default, "weight", int64)'
        )
        self.reader = uql.connect(self.db.path, read_only=True)
        self.nodes, self.edges, self.named, self.prefix = {}, {}, 0, ""

    def teardown(self):
        self.db.close()
        self.reader.close()
        shutil.rmtree(self.folder)

    def pick(self, number):
        return list(self.nodes)[number % len(self.nodes)]

    def add_node(self, x=None, note=None):
        self.named += 1
        name = f"{self.prefix}{self.named * 7919 % 100_003}"
        uuid = max((node["_uuid"] for node in self.nodes.values()), default=0) + 1
        self.nodes[name] = {"_uuid": uuid, "x": x, "note": note, "degree": None}
        return name

    def add_edge(self, start, end, weight):
        self.edges[max(self.edges, default=0) + 1] = (start, end, weight)

    def remove_nodes(self, names):
        self.nodes = {name: node for name, node in self.nodes.items() if name not in names}
        self.edges = {uuid: edge for uuid, edge in self.edges.items() if not names & set(edge[:2])}

    @initialize(count=st.sampled_from([400, 290, 1]), prefix=st.sampled_from(["", "n"]))
    def begin(self, count, prefix):
        self.prefix = prefix
        self.load(count)

    @rule(count=st.sampled_from([3, 60, 300]))
    def load(self, count):
        names = [self.add_node(x) for x in range(count)]
        self.db.load_nodes(pl.DataFrame({"id": names, "x": range(count)}), id="id")
        edges = [(name, self.pick(index * index), index) for index, name in enumerate(names)]
        self.db.load_edges(pl.DataFrame(edges, ["src", "dst", "weight"], orient="row"))
        for edge in edges:
            self.add_edge(*edge)

    @rule(x=numbers, note=texts, as_text=st.sampled_from([False] * 5 + [True]))
    def insert_node(self, x, note, as_text=False):
        self.prefix = "n" if as_text else self.prefix
        record = {"_id": self.add_node(x, note), "x": x, "note": note}
        self.db.execute("insert().into(@default).nodes([$record])", {"record": record})

    @has_nodes
    @rule(start=picks, end=picks, weight=numbers)
    def insert_edge(self, start, end, weight):
        record = {"_from": self.pick(start), "_to": self.pick(end), "weight": weight}
        self.db.execute("insert().into(@default).edges([$record])", {"record": record})
        self.add_edge(*record.values())

    @has_nodes
    @rule(first=picks, gaps=st.lists(st.integers(0, 3), min_size=1, max_size=6), x=numbers, note=texts)
    def update_nearby_nodes(self, first, gaps, x, note):
        for index in range(len(gaps)):
            name = self.pick(first + sum(gaps[: index + 1]))
            self.db.execute(
                "update().nodes({_id == $id}).set({x: $x, note: $note})", {"id": name, "x": x, "note": note}
            )
            self.nodes[name] |= {"x": x, "note": note}

    @has_nodes
    @rule(chosen=st.lists(picks, min_size=1, max_size=5))
    def delete_nodes(self, chosen):
        for name in {self.pick(number): None for number in chosen}:
            self.db.execute("delete().nodes({_id == $id})", {"id": name})
            self.remove_nodes({name})

    @rule(below=st.sampled_from([2, 20, 150]))
    def delete_many(self, below):
        self.db.execute("delete().nodes({x < $below})", {"below": below})
        self.remove_nodes({name for name, node in self.nodes.items() if node["x"] is not None and node["x"] < below})

    @precondition(lambda self: self.edges)
    @rule(number=picks)
    def delete_edge(self, number):
        uuid = list(self.edges)[number % len(self.edges)]
        self.db.execute("delete().edges({_uuid == $uuid})", {"uuid": uuid})
        del self.edges[uuid]

    @rule()
    def write_back(self):
        self.db.execute('algo(degree).params({direction: "out"}).write({db: {property: "degree"}})')
        for node in self.nodes.values():
            node["degree"] = 0.0
        for start, _, _ in self.edges.values():
            self.nodes[start]["degree"] += 1

    @rule()
    def recreate_property(self):
        self.db.execute('drop().node_property(@default.note); create().node_property(@default, "note", string)')
        for node in self.nodes.values():
            node["note"] = None

    @has_nodes
    @rule(number=picks)
    def fail_halfway(self, number):
        with pytest.raises(uql.DataError):
            self.db.execute('insert().into(@default).nodes([{_id: "new"}, {_id: $id}])', {"id": self.pick(number)})

    @rule(number=picks, x=numbers, commits=st.booleans())
    def transact(self, number, x, commits):
        before = copy.deepcopy((self.nodes, self.edges))
        with suppress(Abandon), self.db.transaction():
            self.insert_node(x, "in a transaction")
            self.insert_edge(number, -1, x)
            self.update_nearby_nodes(number, [0, 2], x, None)
            self.delete_nodes([number + 1])
            if not commits:
                self.nodes, self.edges = before
                raise Abandon

    @rule()
    def compact(self):
        self.db.execute('compact().graph("default")')

    @rule(number=picks)
    def reopen(self, number):
        self.db.close()
        self.db = uql.connect(self.db.path)
        if self.nodes:
            self.look_up(number)

    @rule()
    def move_to_a_backup(self):
        target = self.db.path.with_name(str(int(self.db.path.name) + 1))
        self.db.backup(target)
        self.db.close()
        self.reader.close()
        self.db, self.reader = uql.connect(target), uql.connect(target, read_only=True)

    @has_nodes
    @rule(number=picks)
    def look_up(self, number):
        name = self.pick(number)
        for db in (self.db, self.reader):
            found = one(db, "find().nodes({_id == $id}) as n return [n._uuid, n.x]", id=name)
            assert found == [[self.nodes[name]["_uuid"], self.nodes[name]["x"]]]
            assert one(db, "find().nodes({_uuid == $uuid}) as n return n._id", uuid=found[0][0]) == [name]
            assert one(db, "find().nodes({_id == $id}) as n return n", id=f"{name}000000") == []
            reached = one(db, "n({_id == $id}).re().n(as next) return next._id", id=name)
            assert sorted(reached) == sorted(end for start, end, _ in self.edges.values() if start == name)

    @invariant()
    def the_disk_agrees(self):
        """The writer is read only by the rules, so that it often writes to data that it has not read yet."""
        nodes = self.reader.nodes().to_polars().select("_id", "_uuid", "x", "note", "degree").to_dicts()
        assert {node.pop("_id"): node for node in nodes} == self.nodes
        edges = self.reader.edges().to_polars().select("_uuid", "_from", "_to", "weight").rows()
        assert {edge[0]: edge[1:] for edge in edges} == self.edges


def test_a_stored_graph_behaves_like_its_model(small_sizes):
    run_state_machine_as_test(StoredGraph, settings=settings(max_examples=12, stateful_step_count=25))
