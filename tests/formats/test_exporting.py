"""Loading an export gives the same graph."""

import csv
from datetime import datetime
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uql
from tests.formats.support import edges_from, everything, nodes_from, refusal
from uql_engine import arrays
from uql_engine.formats.exporting import export, to_frame, to_scipy
from uql_engine.formats.loading import load_edges, load_graph, load_nodes
from uql_engine.formats.writing import OutputFolder
from uql_engine.graph.snapshot import Graph

SUFFIXES = ["csv", "parquet", "jsonl", "graphml"]
TIME = datetime(2024, 3, 1, 12, 0, 0, 250)


def reloaded(graph, suffix, edges_first=False):
    if suffix == "graphml":
        export(graph, "graph", "g.graphml", OutputFolder(), {})
        return load_graph(Graph(), "g.graphml", None, {})[0]
    steps = [("nodes", load_nodes), ("edges", load_edges)]
    copy = Graph()
    for what, load in reversed(steps) if edges_first else steps:
        export(graph, what, f"{what}.{suffix}", OutputFolder(), {})
        copy, _ = load(copy, f"{what}.{suffix}", "default", {})
    return copy


def varied_graph():
    people = {
        "_id": ["gone", "007", " #7 ", "=1+1"],
        "note": ["", 'a,"b"', "two\r\nlines", None],
        "empty": ["", "", None, ""],
        "zip": ["1", "12", "NA", None],
        "day": ["", "2024-03-01", None, None],
        "big": [0, 2**53 + 1, None, -(2**63)],
        "ratio": [0.0, 0.1 + 0.2, float("nan"), float("-inf")],
        "whole": [0.0, 1.0, 1e22, None],
        "ok": [True, False, None, True],
        "at": [TIME, TIME, None, datetime(1, 1, 1)],
        "seen:timestamp": [0, 86400, None, 1],
        "bio:text": ["", "'=x", "'tis", None],
        "small:int32": [0, 1, None, -1],
        "huge:uint64": pl.Series([0, 2**64 - 1, None, 1], dtype=pl.UInt64),
        "rough:float32": [0.0, 0.1, None, 1.0],
        "tags": [[], ["a;b", "", None], [], None],
        "times": [[], [TIME], None, []],
        "vector": [[], [1.5, float("inf")], None, []],
        "odd:int:string": ["", "x", "y", "z"],
    }
    graph, _ = load_nodes(Graph(), pl.DataFrame(people), "user", {})
    graph, _ = load_nodes(graph, {"id": ["Oslo"], "zip": [150], "note": ["5"]}, "city", {})
    graph, _ = load_edges(
        graph, {"src": ["gone", "007", "007"], "dst": ["007", "Oslo", "Oslo"], "n": [1, 2, None]}, "in", {}
    )
    graph, _ = load_edges(graph, [(" #7 ", "=1+1"), ("new", "new")], "knows", {"directed": False})
    return graph.without_nodes(arrays.indices(0, 1))


@pytest.mark.parametrize("edges_first", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_varied_graph_comes_back(suffix, edges_first):
    graph = varied_graph()
    assert everything(reloaded(graph, suffix, edges_first)) == everything(graph)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_empty_graph_comes_back(suffix):
    assert everything(reloaded(Graph(), suffix)) == []


DEFINED = """
create().node_schema("user", "People & <bots>\\u0007").node_schema("unused").edge_schema("pays", "Nothing yet")
  .node_property(@user, "age", int32, "In years").node_property(@user, "bio", text)
  .node_property(@unused, "age", "double[]").edge_property(@pays, "sum", double).node_index(@user.age);
insert().into(@user).nodes({_id: "A", age: 3}); insert().into(@default).nodes({_id: "B"});
export().graph("g.graphml")
"""


def test_graphml_keeps_descriptions_indexes_and_what_is_empty():
    db, copy, listing = uql.connect(), uql.connect(), "show().schema().property().index()"
    db.execute(DEFINED)
    copy.load_graph("g.graphml")
    assert copy.execute(listing).to_dict() == db.execute(listing).to_dict()
    assert list(nx.read_graphml("g.graphml")) == ["A", "B"]


def test_definitions_leave_what_exists_alone():
    uql.connect().execute(DEFINED)
    db = uql.connect()
    db.execute('create().node_schema("user", "Mine").node_property(@user, "age", int64)')
    db.load_graph("g.graphml")
    assert db.schema()["node"]["user"] == {"age": "int64", "bio": "text"}
    assert db.execute("show().node_schema(@user)")["_nodeSchema"][0]["description"] == "Mine"


@pytest.mark.parametrize(
    ("old", "new"), [("[[", "["), ('"double[]"', '"real"'), ('"unused"', "7"), ("In years", "\\ud800"), ("false", "0")]
)
def test_damaged_definitions_are_refused(old, new):
    uql.connect().execute(DEFINED)
    Path("g.graphml").write_text(Path("g.graphml").read_text().replace(old, new, 1))
    assert "damaged" in refusal(load_graph, Graph(), "g.graphml", None, {})


text = st.text(st.sampled_from("a1.,;\"' \t\n\r#%=+(<&é"), max_size=5)


@pytest.mark.parametrize("suffix", ["csv", "graphml"])
@given(st.dictionaries(text.filter(bool), st.none() | text, min_size=1, max_size=4), st.sampled_from([0, 250]))
def test_any_text_comes_back(suffix, notes, padding):
    notes = {**{f"plain{at}": "1" for at in range(padding)}, "first": "1", **notes}
    graph, _ = load_nodes(Graph(), {"id": list(notes), "note": list(notes.values())}, "default", {})
    graph, _ = load_edges(graph, list(zip(notes, reversed(notes), strict=True)), "default", {})
    assert everything(reloaded(graph, suffix)) == everything(graph)


def test_other_tools_read_the_files():
    graph, _ = edges_from("src,dst,weight,note\nA,B,1.5,=SUM(1)\n", directed=False)
    assert export(graph, "edges", "e.csv", OutputFolder(), {}) == {"file": "e.csv", "nodes": 0, "edges": 1}
    header, row = csv.reader(Path("e.csv").read_text().splitlines())
    assert header == ["_from", "_to", "_uuid", "_schema", "_directed", "weight", "note"]
    assert row == ["A", "B", "1", "default", "false", "1.5", "'=SUM(1)"]
    export(graph, "graph", "g.graphml", OutputFolder(), {})
    read = nx.read_graphml("g.graphml")
    assert (type(read), read["B"]["A"]["weight"]) == (nx.Graph, 1.5)


def test_one_schema_alone():
    graph = varied_graph()
    export(graph, "nodes", "n.parquet", OutputFolder(), {"schema": "city"})
    assert (
        pl.read_parquet("n.parquet").rows() == to_frame(graph, "node", "city").rows() == [("Oslo", 5, "city", 150, "5")]
    )
    assert {"zip:string", "zip:int64", "note"} <= set(to_frame(graph, "node").columns)


def test_what_cannot_be_written_leaves_no_file():
    graph, _ = nodes_from("id,note\nA,bell\x07\n")
    assert "control character" in refusal(export, graph, "graph", "g.graphml", OutputFolder(), {})
    assert ".graphml" in refusal(export, graph, "graph", "g.csv", OutputFolder(), {})
    assert ".parquet" in refusal(export, graph, "nodes", "n.xlsx", OutputFolder(), {})
    assert 'Did you mean "overwrite"?' in refusal(export, graph, "nodes", "n.csv", OutputFolder(), {"overwite": True})
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_parallel_edges_add_up_in_a_matrix():
    graph, _ = edges_from("src,dst,w\nA,B,2\nA,B,3\nB,B,4\n")
    assert to_scipy(graph)[0].toarray().tolist() == [[0, 2], [0, 1]]
    assert to_scipy(graph, "w")[0].toarray().tolist() == [[0, 5], [0, 4]]
