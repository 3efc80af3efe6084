"""What a load does to the graph: schemas, placeholders, direction, merging and numbering."""

import subprocess
import sys
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.support import edge_rows, edges_from, everything, node_rows, nodes_from, refusal, types, write
from uql_engine import arrays
from uql_engine.errors import CancelledError
from uql_engine.formats import numbering
from uql_engine.formats.exporting import to_frame
from uql_engine.formats.loading import load_edges
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime import Job


def test_text_ids_are_numbered_as_they_appear_and_integers_in_order():
    assert node_rows(edges_from("src,dst\nC,A\nB,C\n")[0]) == [("C",), ("A",), ("B",)]
    graph, _ = edges_from("src,dst\n30,-1\n9000000000,30\n")
    assert node_rows(graph) == [("-1",), ("30",), ("9000000000",)]
    assert graph.ids.column.dtype == pl.Int64


def test_a_load_of_nodes_fills_in_placeholders():
    before, _ = edges_from("src,dst\nA,B\n")
    kept = everything(before)
    graph, report = nodes_from("id,age\nC,3\nB,2\n", graph=before, schema="user")
    assert to_frame(graph, "node").rows() == [("A", 1, "default", None), ("B", 2, "user", 2), ("C", 3, "user", 3)]
    assert (report.nodes, report.filled) == (1, 1)
    assert everything(before) == kept
    assert 'line 2: a node with the _id "B" already exists' in refusal(nodes_from, "id\nB\n", graph=graph)


def test_a_deleted_node_is_created_again():
    graph = edges_from("src,dst\nA,B\nB,C\n")[0].without_nodes(arrays.indices(0, 1))
    assert edge_rows(edges_from("src,dst\nC,A\n", graph=graph)[0]) == [("B", "C"), ("C", "A")]


def test_a_node_given_twice():
    text = "id,age\nA,1\nB,2\nA,3\n"
    assert 'line 4: the id "A" was given before, at data.csv, line 2' in refusal(nodes_from, text)
    assert node_rows(nodes_from(text, on_error="skip")[0]) == [("A", 1), ("B", 2)]


def test_a_skipped_row_does_not_hold_its_id():
    assert node_rows(nodes_from("id,age:int\nA,x\nA,3\n", on_error="skip")[0]) == [("A", 3)]


def test_an_end_that_does_not_exist():
    graph, _ = nodes_from("id\nA\nB\n")
    text = "src,dst\nA,B\nA,Z\n"
    assert 'line 3: no node has the _id "Z"' in refusal(edges_from, text, graph=graph, create_nodes=False)
    assert edge_rows(edges_from(text, graph=graph, create_nodes=False, on_error="skip")[0]) == [("A", "B")]
    assert '1 node not loaded before, such as "Z"' in str(edges_from(text, graph=graph)[1])


def test_uuids_are_kept_and_can_name_ends():
    graph, _ = edges_from("src,dst\nA,B\n")
    graph, _ = nodes_from("_id,_uuid\nB,1\nA,7\nC,2\n", graph=graph)
    graph, _ = edges_from("_from_uuid,_to_uuid,_uuid\n2,7,40\n", graph=graph)
    assert to_frame(graph, "node").select("_id", "_uuid").rows() == [("B", 1), ("C", 2), ("A", 7)]
    assert to_frame(graph, "edge").select("_from", "_to", "_uuid").rows() == [("A", "B", 1), ("C", "A", 40)]
    assert '_uuid "7" is in use' in refusal(nodes_from, "_id,_uuid\nD,7\n", graph=graph)
    assert "not a positive integer" in refusal(nodes_from, "_id,_uuid\nD,0\n", graph=graph)


def test_labels_choose_schemas_unless_the_user_does():
    text = "~id,~label,age:int,size\nA,user,30,\nB,city,,big\nC,user,,\nD,,,\n"
    graph, _ = nodes_from(text)
    assert to_frame(graph, "node")["_schema"].to_list() == ["user", "city", "user", "default"]
    assert (types(graph.nodes, "user"), types(graph.nodes, "city")) == ({"age": "int64"}, {"size": "string"})
    graph, _ = nodes_from(text, schema="thing")
    assert to_frame(graph, "node", "thing")["label"].to_list() == ["user", "city", "user", None]
    assert edges_from("src,dst,how\nA,B,likes\n", label="how")[1].schemas == ["likes"]


def test_skipping_rows_of_several_schemas():
    text = ":START_ID,:END_ID,:TYPE,n:int\nA,B,x,1\nA,C,y,no\nA,D,y,3\nA,E,x,no\nA,B,x,5\n"
    graph, _ = edges_from(text, on_error="skip", dedup="sum")
    assert to_frame(graph, "edge").drop("_uuid").rows() == [("A", "B", "x", 6, 2), ("A", "D", "y", 3, 1)]


def test_id_spaces_keep_equal_ids_apart():
    graph, _ = nodes_from("id:ID(Shop),name\n1,Corner\n")
    graph, _ = nodes_from("id:ID(Item),name\n1,Tea\n", graph=graph)
    graph, _ = edges_from(":END_ID(Item),x:IGNORE,:START_ID(Shop)\n1,?,1\n", graph=graph)
    assert edge_rows(graph) == [("Shop:1", "Item:1")]
    assert to_frame(graph, "node", "Item").rows() == [("Item:1", 2, "Item", 1, "Tea")]


def test_direction_belongs_to_the_schema():
    graph, report = edges_from("src,dst\nA,B\n", directed=False)
    assert (graph.edges.schema("default").directed, report.directed) == (False, False)
    assert edges_from("src,dst\nB,C\n", graph=graph)[1].directed is False
    assert "holds undirected edges" in refusal(edges_from, "src,dst\nB,C\n", graph=graph, directed=True)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(-5, 5)), min_size=1), st.booleans())
def test_dedup_against_counting(rows, directed):
    firsts, counts, sums = {}, Counter(), Counter()
    for start, end, weight in rows:
        pair = (start, end) if directed else frozenset((start, end))
        firsts.setdefault(pair, (str(start), str(end), weight))
        counts[pair] += 1
        sums[pair] += weight
    first, total = (load_edges(Graph(), rows, "e", {"dedup": how, "directed": directed})[0] for how in ("first", "sum"))
    assert edge_rows(first) == [(*row, counts[pair]) for pair, row in firsts.items()]
    assert edge_rows(total) == [(*row[:2], sums[pair], counts[pair]) for pair, row in firsts.items()]


def test_dedup_at_its_edges():
    assert "overflow" in refusal(edges_from, "src,dst,n\n" + f"A,B,{2**62}\n" * 2, dedup="sum")
    assert edge_rows(edges_from("src,dst,n\nA,B,\nA,B,\nA,C,1\n", dedup="sum")[0])[0] == ("A", "B", None, 2)
    assert edge_rows(edges_from("src,dst,count\nA,B,2\nA,B,3\n", dedup="sum")[0]) == [("A", "B", 5)]
    assert 'ignore: "count"' in refusal(edges_from, "src,dst,count\nA,B,2\n", dedup="first")
    assert edges_from("src,dst\n", dedup="first")[1].edges == 0


@pytest.mark.parametrize("spell", [lambda n: f"a rather long name {n}", lambda n: int(n) * 10**12, int])
def test_hashed_numbering_matches_a_dictionary(spell, tier, monkeypatch):
    monkeypatch.setattr(numbering, "FEWEST_HASHED", 0)
    monkeypatch.setattr(numbering, "_RANGE", 16)
    pairs = [tuple(map(spell, pair)) for pair in np.random.default_rng(0).integers(-300, 300, (400, 2))]
    ids, sources, targets = numbering.number_ends(*(pl.Series(side) for side in zip(*pairs, strict=True)))
    in_order = list(dict.fromkeys(end for pair in pairs for end in pair))
    assert ids.to_list() == (in_order if ids.dtype == pl.String else sorted(in_order))
    assert list(zip(ids[sources], ids[targets], strict=True)) == pairs


def test_ids_with_the_same_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(numbering, "FEWEST_HASHED", 0)
    monkeypatch.setattr(numbering, "_keys", lambda ids: np.ones(len(ids), np.uint64))
    assert numbering.number_ends(pl.Series(["a", "b"]), pl.Series(["b", "c"])).ids.to_list() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("data.csv", {"dedupe": "sum"}, 'Did you mean "dedup"?'),
        ("data.csv", {"dedup": "frist"}, 'Did you mean "first"?'),
        ("data.csv", {"src": "sorce"}, 'Did you mean "source"?'),
        ("data.csv", {"src": 3}, "the columns 1 to 2"),
        ("data.csv", {"src": 1, "dst": 1}, "another option"),
        ("data.csv", {"header": "yes"}, "true or false"),
        ("data.csv", {"separator": "::"}, "one character"),
        ("data.csv", {"encoding": "klingon"}, "klingon"),
        ("data.csv", {"types": {"source": "integr"}}, "property type"),
        ("data.csv", {"id": "source"}, '"src" and "dst"'),
        ("date.csv", {}, 'Did you mean "data.csv"?'),
        ("*.tsv", {}, "No file matches"),
        (".", {}, "is a folder"),
        ("file://data.csv", {}, "Only local files"),
        (7, {}, "not int"),
    ],
)
def test_mistakes_are_named(source, options, message):
    write("source,target\nA,B\n")
    assert message in refusal(load_edges, Graph(), source, "default", options)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no rows"), ("# only this\n", "no rows"), ("1\n2\n", "two columns"), ("src,dst,w,w\nA,B,1,2\n", '"w"')],
)
def test_tables_that_hold_no_edges(text, message):
    assert message in refusal(edges_from, text)


def test_the_report_says_what_was_understood():
    _, report = edges_from("Source;Target;km\nA;B;1,5\nA;;2\n", schema="road", on_error="skip")
    row = report.row()
    assert (row["separator"], row["header"], row["nodes"], row["edges"], row["skipped"]) == (";", True, 2, 1, 1)
    assert row["columns"] == ["Source: _from", "Target: _to", "km: double"]
    assert str(report).startswith("Loaded 1 directed edge and 2 new nodes from data.csv into @road.")


def test_a_load_reports_progress_and_can_be_stopped():
    stages = []
    with Job(on_progress=lambda progress: stages.append(progress.stage)):
        edges_from("src,dst\nA,B\n")
    assert list(dict.fromkeys(stages)) == ["reading", "building the graph"]
    with Job(cancelled=True), pytest.raises(CancelledError):
        edges_from("src,dst\nA,B\n")


def test_a_small_file_needs_no_heavy_library():
    write("".join(f"n{at},n{at + 1}\n" for at in range(50_000)))
    script = (
        "import sys; from uql_engine.formats.loading import Graph, load_file; load_file(Graph(), 'data.csv');"
        "print([name for name in ('numba', 'scipy', 'pandas', 'pyarrow') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_row_of_totals_is_no_node():
    text = "id,city,staff\nEni,Rome,2\nShell,London,3\nTotal,,{}\n"
    assert 'line 4: "Total" is a row of totals' in refusal(nodes_from, text.format(5))
    assert len(node_rows(nodes_from(text.format(5), on_error="skip")[0])) == 2
    assert len(node_rows(nodes_from(text.format(4))[0])) == 3


def test_a_schema_may_be_named_as_statements_spell_it():
    assert edges_from("src,dst\nA,B\n", schema="@road")[1].schemas == ["road"]


def test_a_second_load_says_that_the_first_edges_stay():
    graph, first = edges_from("src,dst\nA,B\nB,C\n")
    assert "already had" not in str(first)
    assert "the 2 edges that the graph already had" in str(edges_from("src,dst\nA,B\n", graph=graph)[1])
