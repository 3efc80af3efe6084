"""Small inserts take a short cut and go to the journal. The general way, which `return` forces, is the oracle."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uql
from tests.storage.support import contents, copied, load_random, on_disk, one
from uql.executor.commits import state
from uql_engine.arrays import MISSING
from uql_engine.graph import column
from uql_engine.graph.topology import Adjacency
from uql_engine.storage import store

TYPES = ["int64", "int32", "uint32", "uint64", "double", "float", "string", "bool", "datetime", "timestamp"]
NODE = "insert().into(@default).nodes([{_id: $id, x: $x}])"
EDGE = "insert().into(@default).edges([{_from: $a, _to: $b, weight: 1}])"
whole = st.sampled_from([0, 1, -1, 2**31, 2**32, 2**53 + 1, -(2**63), 2**63 - 1])
fitting = {
    "int64": whole,
    "int32": st.integers(-(2**31), 2**31 - 1),
    "uint64": st.integers(0, 2**64 - 1),
    "double": whole | st.floats(allow_nan=False, allow_infinity=False),
    "string": st.text(max_size=5),
    "bool": st.booleans(),
    "datetime": st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30)),
}
ids = st.integers(0, 12) | st.sampled_from(["1", "2", "007", "a", "b", "", "é\n"])
anything = st.one_of(st.none(), st.just([1]), *fitting.values())
properties = st.fixed_dictionaries({}, optional={f"p_{name}": st.none() | each for name, each in fitting.items()})
mistakes = st.dictionaries(st.sampled_from([*(f"p_{name}" for name in TYPES), "_id", "_to", "_uuid", "q"]), anything)


@st.composite
def inserts(draw):
    kind = draw(st.sampled_from(["nodes", "edges"]))
    records = [
        {key: draw(ids) for key in (["_id"] if kind == "nodes" else ["_from", "_to"])} | draw(properties)
        for _ in range(draw(st.integers(1, 2)))
    ]
    if draw(st.integers(0, 4)) == 0:
        records[0] |= dict(list(draw(mistakes).items())[:1])
    records = [record for record in records if record.get("_id", "") is not None]  # it would get a random one
    return f"insert().into(@{draw(st.sampled_from(['default', 'other']))}).{kind}($records)", {"records": records}


def outcome(db, statement, parameters):
    try:
        db.execute(statement, parameters)
    except uql.Error as error:
        return type(error), error.message


@given(st.lists(inserts(), min_size=5, max_size=12), st.integers(0, 12))
@settings(max_examples=30)
def test_the_short_cut_gives_what_the_general_way_does(tmp_path_factory, statements, read_at):
    with uql.connect(tmp_path_factory.mktemp("db")) as db, uql.connect() as general:
        declared = [f'.{kind}_property(@*, "p_{name}", {name})' for kind in ("node", "edge") for name in TYPES]
        for each in (db, general):
            each.execute(f'create().node_schema("other").edge_schema("other"){"".join(declared)}')
            each.execute("insert().into(@default).nodes([{_id: 0}, {_id: 1}, {_id: 2}, {_id: 3}])")
        for number, (statement, parameters) in enumerate(statements):
            assert outcome(db, statement, parameters) == outcome(general, f"{statement} as n return n", parameters)
            if number == read_at:
                assert contents(db) == contents(general)
        assert on_disk(db.path) == contents(db) == contents(general)


def journal_length(path):
    with closing(sqlite3.connect(path / "catalog.sqlite")) as catalog:
        return catalog.execute("SELECT count(*) FROM journal").fetchone()[0]


@pytest.fixture
def db(db, monkeypatch):
    monkeypatch.setattr(store, "_LONGEST_JOURNAL", 7)
    monkeypatch.setattr(state, "_MOST_WAITING", 5)
    load_random(db, 50, 100)
    return db


def test_the_journal_is_bounded_and_a_reader_and_a_crashed_writer_see_all_of_it(db):
    with uql.connect(db.path, read_only=True) as reader:
        for number in range(1, 20):
            db.execute(NODE, {"id": f"new {number}", "x": number})
            db.execute(EDGE, {"a": f"new {number}", "b": "n0"})
            assert journal_length(db.path) == 2 * number % 8
            assert (reader.node_count, reader.edge_count) == (50 + number, 100 + number)
        with uql.connect(copied(db.path)) as recovered:
            assert contents(recovered) == contents(reader) == contents(db)
            recovered.execute(NODE, {"id": "later", "x": 0})
            assert on_disk(recovered.path) == contents(recovered)
    db.close()
    assert journal_length(db.path) == 0


def test_waiting_inserts_keep_to_their_graphset_and_their_transaction(db):
    db.execute('create().graph("other")')
    statement = "insert().into(@default).nodes({_id: $id})"
    for name in ("a", "b"):
        for graphset in ("other", "default"):
            db.use(graphset).execute(statement, {"id": name})
    with pytest.raises(uql.DataError, match="already exists"), db.transaction():
        for name in ("c", "d", "c"):
            db.execute(statement, {"id": name})
    db.execute(statement, {"id": "d"})
    assert (db.nodes()["_id"][50:], db.use("other").nodes()["_id"]) == (["a", "b", "d"], ["a", "b"])
    assert on_disk(db.path) == contents(db)


def test_a_kept_statement_meets_changed_schemas(db):
    db.execute('create().node_schema("s").node_property(@s, "x", int64)')
    statement = "insert().into(@s).nodes([{_id: $id, x: 1}])"
    for name in "ab":
        db.execute(statement, {"id": name})
    for change, message in (("drop().node_property(@s.x)", 'property "x"'), ("drop().node_schema(@s)", 'schema "s"')):
        db.execute(change)
        with pytest.raises(uql.UnknownNameError, match=message):
            db.execute(statement, {"id": "c"})


def test_threads_that_insert_and_read_lose_nothing(db):
    def work(thread):
        for number in range(40):
            name = f"{thread} {number}"
            db.execute(NODE, {"id": name, "x": thread})
            db.execute(EDGE, {"a": name, "b": f"n{number}"})
            if number % (thread + 1) == 0:
                assert one(db, "n({_id == $id}).re().n(as b) return b._id", id=name) == [f"n{number}"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    added = db.edges().to_polars()[100:]
    assert sorted(added.select("_from", "_to").rows()) == sorted(
        (f"{thread} {number}", f"n{number}") for thread in range(4) for number in range(40)
    )
    assert on_disk(db.path) == contents(db)


def test_an_insert_and_a_hop_do_not_rebuild_the_adjacency(db, monkeypatch):
    load_random(db, 1000, 5000, first=50)
    hop = "n({_id == 'n0'}).re().n(as b) return b._id"
    before, sizes, build = one(db, hop), [], Adjacency.__init__
    monkeypatch.setattr(Adjacency, "__init__", lambda *given: (sizes.append(len(given[2].tails)), build(*given))[1])
    for number in range(1, 4):
        db.execute(EDGE, {"a": "n0", "b": "n1"})
        assert one(db, hop) == before + ["n1"] * number
    assert max(sizes, default=0) <= 3


@pytest.mark.parametrize("step", ["e", "re", "le"])
def test_a_hop_finds_recent_loops_undirected_edges_and_new_nodes_as_a_search_does(db, step):
    db.load_edges(pl.DataFrame({"src": ["n0"], "dst": ["n1"]}), "tie", directed=False)
    hop = f"n({{_id == $id}}).{step}(as e).n(as b) {{}} return e._uuid as e, b._id as b"
    db.execute(hop.replace("{}", ""), {"id": "n0"})
    db.execute(NODE, {"id": "new", "x": 0})
    for schema in ("default", "tie"):
        for a, b in (("n0", "n0"), ("n0", "new"), ("n1", "n0"), ("new", "n1")):
            db.execute(f"insert().into(@{schema}).edges({{_from: $a, _to: $b}})", {"a": a, "b": b})
    db.execute("delete().edges({_from == 'n1'}).limit(1)")
    assert db._session.graphset.graph.neighbors.recent is not None
    for name in ("n0", "n1", "new"):
        short, searched = (db.execute(hop.replace("{}", more), {"id": name}) for more in ("", "where e._uuid > 0"))
        assert short.to_dict() == searched.to_dict()


@given(st.lists(st.integers(0, 40), max_size=60))
def test_a_key_is_found_at_its_last_position_by_scan_and_by_search(keys):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(column, "_MOST_SIGNPOSTS", 7)
        layer, last = column.Layer(pl.Series(keys, dtype=pl.Int64)), {key: row for row, key in enumerate(keys)}
        wanted = [*keys[:4], *range(-1, 42)]
        assert [layer.find_one(key) for key in wanted] == [last.get(key, MISSING) for key in wanted]
