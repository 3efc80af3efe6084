"""Input past a stated limit is refused with a `LimitError`, and the connection goes on."""

import itertools

import numpy as np
import polars as pl
import pytest

import uql
from tests.storage.support import contents, load_random, one, tasks
from uql.executor.commits import database
from uql_engine.graph import elements
from uql_engine.runtime import memory

PATHS = "n({_id == '0'}).e()[12].n() as p"
PAIRS = "find().nodes() as a find().nodes() as b where a != b"


def clique():
    return pl.DataFrame(list(itertools.combinations(range(30), 2)), ["src", "dst"], orient="row")


def ring():
    return pl.DataFrame({"src": np.arange(20_000), "dst": np.roll(np.arange(20_000), 1)})


def test_the_length_of_a_statement():
    db, longest = uql.connect(), "return '" + "x" * (16 * 2**20 - 14) + "' as s"
    assert len(one(db, longest)[0]) == 16 * 2**20 - 14
    with pytest.raises(uql.LimitError, match="at most 16,777,216"):
        db.execute(longest + "s")


@pytest.mark.parametrize(
    ("opening", "closing"), [("(", ")"), ("abs(", ")"), ("-(", ")"), ("case when true then ", " end")]
)
def test_nesting(opening, closing):
    db = uql.connect()
    assert one(db, f"return {opening * 200}1{closing * 200}") == [1]
    for depth in (210, 10_000):
        with pytest.raises(uql.LimitError, match="nested"):
            db.execute(f"return {opening * depth}1{closing * depth}")


@pytest.mark.parametrize(
    "grow",
    [
        lambda db: db.execute("insert().into(@default).nodes([{_id: 'a'}, {_id: 'b'}])"),
        lambda db: db.execute("insert().into(@default).edges([{_from: 'n0', _to: 'n0'}, {_from: 'n0', _to: 'n1'}])"),
        lambda db: load_random(db, 2, 0, first=100),
    ],
)
def test_the_size_of_a_graph(db, monkeypatch, grow):
    load_random(db, 10, 10)
    before = contents(db)
    monkeypatch.setattr(elements, "MOST_ELEMENTS", 11)
    with pytest.raises(uql.LimitError, match="at most 11"):
        grow(db)
    assert contents(db) == before


def test_only_the_latest_tasks_are_remembered(db, monkeypatch):
    monkeypatch.setattr(database, "MOST_TASK_RECORDS", 3)
    db.execute("algo(degree).params().write();" * 5)
    assert [task["id"] for task in tasks(db)] == [3, 4, 5]


@pytest.mark.parametrize(
    ("edges", "statement"),
    [
        (clique, f"{PATHS} return p"),
        (clique, f"{PATHS} return collect(p)"),
        (clique, f"{PATHS} with distinct pnodes(p) as nodes return count(nodes)"),
        (clique, "ab().src({_id == '0'}).dest({_id == '1'}).depth(12) as p return p"),
        (clique, f"return reduce(s = 'ab', x in {[1] * 40} | s + s)"),
        (ring, f"{PAIRS} return a, b"),
        (ring, f"{PAIRS} return a._id order by b._uuid"),
        (ring, f"{PAIRS} return a, b order by b._uuid limit 300000000"),
        (ring, f"{PAIRS} group by a, b return count(a)"),
        (ring, f"{PAIRS} with distinct a._uuid * 100000 + b._uuid as key return count(key)"),
        (ring, f"{PAIRS} insert().into(@default).edges({{_from: a._id, _to: b._id}})"),
        (ring, "find().nodes() as a with collect(a._id) as ids uncollect ids as b return b, ids"),
        (ring, "algo(apsp).params() as r return r"),
        (ring, "algo(apsp).params({order: 'desc'}) as r return r"),
        (ring, "algo(apsp).params({order: 'desc', limit: 300000000}) as r return r"),
    ],
)
def test_what_cannot_fit_is_refused_with_advice(edges, statement):
    db = uql.connect(memory_limit="5 MB")
    db.load_edges(edges())
    with pytest.raises(uql.LimitError, match=r"memory_limit is 5.0 MB\. .*a limit or a filter"):
        db.execute(statement)
    assert db.edge_count == len(edges())


def test_rows_that_are_counted_cut_or_written_to_a_file_are_not_held(tmp_path):
    db = uql.connect(memory_limit="1 MB", output_dir=tmp_path)
    db.load_edges(ring()[:600])
    assert one(db, f"{PAIRS} return count(a)") == [601 * 600]
    assert len(db.execute(f"{PAIRS} return a, b order by b._uuid desc limit 5")["a"]) == 5
    db.execute("algo(apsp).params().write({file: {filename: 'all.parquet'}})")
    assert len(pl.read_parquet(tmp_path / "all.parquet")) == 601 * 600


def test_a_background_task_has_the_budget_too(tmp_path):
    db = uql.connect(memory_limit="5 MB", output_dir=tmp_path)
    db.load_edges(ring())
    db.execute("exec task algo(apsp).params({order: 'asc'}).write({file: {filename: 'all.csv'}})")
    db.wait()
    assert "memory_limit" in tasks(db)[0]["result"]["error"] and not list(tmp_path.iterdir())


def test_a_result_too_large_to_spell_out_can_still_be_read_in_pieces(monkeypatch):
    db = uql.connect()
    db.load_edges(clique())
    table = db.execute("n({_id == '0'}).e()[4].n() as p return p")["p"]
    monkeypatch.setattr(memory, "default_limit", lambda: 10**7)
    for spell_out in (table.to_list, table.to_polars):
        with pytest.raises(uql.LimitError, match="Iterate over the table"):
            spell_out()
    assert len(table.tail(3).to_list()) == 3


@pytest.mark.parametrize(("given", "meant"), [(1000, 1000), ("1.5 kB", 1500), ("2GiB", 2**31), (" 4 g ", 4 * 10**9)])
def test_forms_of_memory_limit(given, meant):
    assert uql.connect(memory_limit=given).memory_limit == meant


@pytest.mark.parametrize("given", [0, -5, True, "lots", "1 XB", float("nan")])
def test_bad_memory_limits(given):
    with pytest.raises(uql.ArgumentError, match="memory_limit"):
        uql.connect(memory_limit=given)


@pytest.mark.parametrize(
    "statement",
    [
        'load().into(@default).edges("in.csv")',
        'load().graph("in.csv")',
        'export().nodes("out.csv")',
        'export().graph("out.graphml")',
        'algo(degree).params().write({file: {filename: "out.csv"}})',
        'algo_dv(degree).params({filename: "out.html"}).id(1)',
        "algo_dv(degree).params().id(1)",
    ],
)
def test_no_statement_touches_a_file_with_files_off(tmp_path, monkeypatch, statement):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("src,dst\na,b\n")
    db = uql.connect(files=False)
    db.load_edges("in.csv")
    db.execute('algo(degree).params().write({db: {property: "degree"}})')
    with pytest.raises(uql.FileError, match="files=False"):
        db.execute(statement)
    assert [file.name for file in tmp_path.iterdir()] == ["in.csv"]
