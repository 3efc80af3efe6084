"""Every release must open the databases in kept/, so they are never made again.

For a new format version, add one with `python -m tests.storage.test_kept_databases`.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

import uql
from tests.storage.support import contents, on_disk, one, shrink_sizes, tasks
from uql_engine.storage.catalog import FORMAT_VERSION

KEPT = Path(__file__).with_name("kept")
VALUES = {
    "int64": -(2**63),
    "int32": -5,
    "uint32": 2**32 - 1,
    "uint64": 2**64 - 1,
    "double": 0.1,
    "float": 0.5,
    "string": "é\n",
    "bool": True,
    "datetime": datetime(2020, 2, 29, 1, 2, 3, 4),
    "timestamp": datetime(2001, 1, 1),
    "double[]": [1.5, None],
}
NEXT = "n({_id == $id}).re().n(as b) return b._id"


def fill(db):
    """A ring of 300 nodes that loses one and gains one, and a second graphset with each type."""
    ids = [f"n{number}" for number in range(300)]
    db.load_nodes(pl.DataFrame({"id": ids, "x": range(300)}), "stop", id="id")
    db.load_edges(pl.DataFrame({"src": ids, "dst": ids[1:] + ids[:1], "km": range(300)}), "road")
    db.execute(
        """delete().nodes({_id == "n200"}); update().nodes({_id == "n7"}).set({x: 1000});
        create().projection("low").node_filter({x < $most}).edge_filter({@road});
        algo(degree).params({projection: "low"}).write({db: {property: "degree"}});
        create().graph("types", "One of each")""",
        {"most": 10},
    )
    db.use("types").load_edges(pl.DataFrame({"src": [1], "dst": [2]}), "tie", directed=False)
    for number, (name, value) in enumerate(VALUES.items()):
        given = {"name": f"p{number}", "type": name, "value": value}
        db.execute("create().node_property(@default, $name, $type)", given)
        db.execute(f"update().nodes({{_id == 1}}).set({{p{number}: $value}})", given)
    one(db.use("default"), NEXT, id="n0")


def add_last(db):
    db.execute(
        'insert().into(@stop).nodes({_id: "last", x: 3}); insert().into(@road).edges({_from: "n0", _to: "last"})'
    )


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_database_of_an_earlier_release(version, path):
    shutil.copytree(KEPT / f"format-{version}.uqldb", path)
    twin = uql.connect()
    fill(twin)
    add_last(twin)
    assert on_disk(path) == contents(twin)
    with uql.connect(path, output_dir=path.parent) as db:
        assert (db.node_count, db.edge_count, one(db, NEXT, id="n0")) == (300, 299, ["n1", "last"])
        assert one(db, 'find().nodes({_id in ["n1", "n7"]}) as n return [n.x, n.degree]') == [[1, 2], [1000, None]]
        assert db.algo.degree(projection="low")["_id"] == [*(f"n{n}" for n in range(10) if n != 7), "last"]
        assert [(task["id"], task["name"], task["status"]) for task in tasks(db)] == [(1, "degree", "done")]
        db.execute('algo_dv(degree).params({filename: "degrees.html"}).id(1)')
        assert "n9" in path.with_name("degrees.html").read_text("utf-8")
        assert db.use("types").nodes().to_polars().row(0)[3:] == tuple(VALUES.values())
        db.use("default").execute("delete().nodes({x > 100})")
        assert on_disk(path) == contents(db)


def keep_one():
    """It has data files, indexes, a stored adjacency and a journal, as a killed writer leaves it."""
    shrink_sizes()
    kept = KEPT / f"format-{FORMAT_VERSION}.uqldb"
    with tempfile.TemporaryDirectory() as folder:
        with uql.connect(folder) as db:
            fill(db)
        with uql.connect(folder) as db:
            add_last(db)
            shutil.copytree(folder, kept, ignore=shutil.ignore_patterns("*.lock"))
    with closing(sqlite3.connect(kept / "catalog.sqlite")) as catalog:
        catalog.execute("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    keep_one()
