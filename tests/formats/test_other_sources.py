"""Graph files, workbooks, columnar files and Python objects. NetworkX, SciPy and others write the inputs."""

import json
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from scipy import io, sparse

from tests.formats.support import edge_rows, edges_from, node_rows, nodes_from, refusal, types, write
from uql_engine.formats.exporting import to_frame, to_networkx, to_scipy
from uql_engine.formats.loading import load_edges, load_graph, load_nodes
from uql_engine.formats.readers import json_lines
from uql_engine.graph.snapshot import Graph

COLUMNS = {"w": [1.5, None], "dst": ["B", "007"], "src": ["A", "B"]}
EDGES = [("A", "B", 1.5), ("B", "007", None)]


def load(source, **options):
    return load_graph(Graph(), source, None, options)[0]


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table, pa.record_batch, dict])
def test_tables_in_memory(make):
    assert edge_rows(load(make(COLUMNS))) == EDGES


def test_rows_in_memory():
    assert edge_rows(load(EDGES)) == edge_rows(load(pl.DataFrame(COLUMNS).to_dicts())) == EDGES
    assert edge_rows(load(np.array([[1, 2], [2, 3]]))) == [("1", "2"), ("2", "3")]
    assert edge_rows(load([])) == []
    assert "row 2" in refusal(load, [("A", "B"), ("B", None)])


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("e.parquet", "write_parquet"),
        ("e.arrow", "write_ipc"),
        ("e.arrows", "write_ipc_stream"),
        ("e.jsonl", "write_ndjson"),
        ("e.json", "write_json"),
    ],
)
def test_typed_files(name, method):
    getattr(pl.DataFrame(COLUMNS), method)(name)
    assert edge_rows(load(name)) == EDGES
    assert name in refusal(edges_from, "src,dst\nA,B\n", name)


def test_the_habits_of_pandas():
    frame = pd.DataFrame({"src": [1.0, 2.0], "dst": [2, "x"], "n": pd.array([2**53 + 1, None], dtype="Int64")})
    assert edge_rows(load(frame)) == [("1", "2", 2**53 + 1), ("2", "x", None)]
    people = pd.DataFrame({"age": [30]}, index=pd.Index(["Ann"], name="name"))
    assert node_rows(load_nodes(Graph(), people, "default", {})[0]) == [("Ann", 30)]


@pytest.mark.parametrize(
    ("source", "options", "rows"),
    [
        (pd.DataFrame({"age": [30]}, index=["Ann"]), {}, [("Ann", 30)]),
        (pd.DataFrame({"score": [0.5, 1.0]}, index=[7, 3]), {}, [("7", 0.5), ("3", 1.0)]),
        (pd.DataFrame({"code": [4.0], "age": [30]}, index=[9]), {}, [("4", 30)]),
        (pd.DataFrame({"age": [30], "id": ["Ann"]}, index=["row"]), {}, [("Ann", 30)]),
        (pd.DataFrame({"age": [30], "who": ["Ann"]}, index=["row"]), {"id": "who"}, [("Ann", 30)]),
        (pd.Series({"Ann": 2, "Bob": 1}), {}, [("Ann", 2), ("Bob", 1)]),
        (pd.Series(["Ann", "Bob"]), {}, [("Ann",), ("Bob",)]),
    ],
)
def test_a_pandas_index_holds_the_ids_unless_it_numbers_the_rows(source, options, rows):
    assert node_rows(load_nodes(Graph(), source, "default", options)[0]) == rows


def test_a_series_of_pairs_is_edges():
    counts = pd.DataFrame({"a": ["A", "A"], "b": ["B", "B"]}).groupby(["a", "b"]).size()
    assert edge_rows(load(counts)) == edge_rows(load(pd.Series({("A", "B"): 2}))) == [("A", "B", 2)]


def test_column_types_that_properties_lack():
    frame = pl.DataFrame(
        {
            "id": pl.Series([2**64 - 1], dtype=pl.UInt64),
            "small": pl.Series([1], dtype=pl.Int8),
            "kind": pl.Series(["12"], dtype=pl.Categorical),
            "day": [date(2024, 3, 1)],
            "zoned": pl.Series([datetime(2024, 3, 1, tzinfo=UTC)]).dt.convert_time_zone("Asia/Tokyo"),
            "price": [Decimal("1.25")],
            "lasted": [timedelta(minutes=1)],
            "vector": pl.Series([[1, 2]], dtype=pl.Array(pl.Int16, 2)),
            "extra": [{"a": 1}],
        }
    )
    day = datetime(2024, 3, 1)
    expected = (str(2**64 - 1), 1, "12", day, day, 1.25, 60.0, [1, 2], '{"a": 1}')
    assert node_rows(load_nodes(Graph(), frame, "default", {})[0]) == [expected]
    assert 'ignore: "raw"' in refusal(load_nodes, Graph(), frame.with_columns(raw=pl.lit(b"x")), "default", {})


@pytest.mark.parametrize("threshold", [0, 10**6])
def test_json_lines(threshold, monkeypatch):
    monkeypatch.setattr(json_lines, "FEWEST_BYTES_FOR_POLARS", threshold)
    text = '{"id": 9007199254740993, "at": "2024-03-01", "zip": "12"}\n{"id": "x", "tags": ["a"], "zip": ""}\n'
    graph, _ = nodes_from(text, "n.jsonl")
    assert node_rows(graph) == [("9007199254740993", datetime(2024, 3, 1), "12", None), ("x", None, "", ["a"])]
    assert 'line 4: "{"id": 3," is not' in refusal(nodes_from, text + '\n{"id": 3,\n', "n.jsonl")
    assert "line 4" in refusal(nodes_from, text + '\n{"zip": "3"}\n', "n.jsonl")
    assert nodes_from(text + "[1]\n", "n.jsonl", on_error="skip")[1].skipped == 1


def workbook(sheets):
    with xlsxwriter.Workbook("book.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 1, 1, row)
    return "book.xlsx"


def test_workbooks():
    rows = [["Payments"], [], ["From", "To", "sum", "day"], [7, "007", 0.123456789012, date(2024, 3, 1)], [], [8, 7, 2]]
    name = workbook({"Notes": [["Read me"]], "Data": rows})
    assert edge_rows(load(name)) == [("7", "007", 0.123456789012, datetime(2024, 3, 1)), ("8", "7", 2.0, None)]
    assert "book.xlsx, row 5" in refusal(load, name, types={"sum": "int64"})
    name = workbook({"2023": rows, "2024": rows[:4]})
    assert 'sheet: "2023"' in refusal(load, name)
    assert [load(name, sheet=sheet).edges.count for sheet in ("2024", 1)] == [1, 2]
    assert "workbook" in refusal(edges_from, "src,dst\n", "book.xlsx")


@pytest.mark.parametrize("from_1904", [False, True])
def test_a_cell_formatted_as_a_date_is_a_time_and_a_duration_is_seconds(from_1904):
    moment = datetime(2024, 3, 25, 10, 30, 1)
    formats = [14, 22, "mmm-yy", "dd/mm/yyyy hh:mm:ss", "[$-409]d\\-mmm\\-yy;@"]
    with xlsxwriter.Workbook("book.xlsx", {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["src", "dst", "took", *"abcde"])
        sheet.write_row(1, 0, ["A", "B"])
        sheet.write_number(1, 2, 1.5, book.add_format({"num_format": "[h]:mm:ss"}))
        for at, shown_as in enumerate(formats, 3):
            sheet.write_datetime(1, at, moment, book.add_format({"num_format": shown_as}))
    assert edge_rows(load("book.xlsx")) == [("A", "B", 36 * 3600, *[moment] * len(formats))]


def test_a_workbook_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert "uql-graph[xlsx]" in refusal(load, workbook({"Data": [["A", "B"]]}))


def sample(kind):
    graph = kind()
    graph.add_nodes_from([("007", {"age": 7, "name": 'Zoë <&> "Z"'}), ("7", {"age": 8}), ("alone", {})])
    graph.add_edges_from([("007", "7", {"weight": 1.5}), ("7", "7", {"weight": 2.0}), ("7", "007", {"weight": 3.0})])
    if graph.is_multigraph():
        graph.add_edge("007", "7", weight=4.0)
    return graph


def described(graph):
    ends = tuple if graph.is_directed() else sorted
    nodes = {node: (data.get("age"), data.get("name")) for node, data in graph.nodes(data=True)}
    return type(graph), nodes, sorted((*ends((u, v)), weight) for u, v, weight in graph.edges(data="weight"))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_and_the_files_that_it_writes(kind):
    graph = sample(kind)
    nx.write_graphml(graph, "g.graphml")
    nx.write_gexf(graph, "g.gexf")
    nx.write_gml(graph, "g.gml")
    write(json.dumps(nx.node_link_data(graph), indent=1), "g.json")
    for loaded in (load(graph), load("g.graphml"), load("g.gexf"), load("g.gml", id="label"), load("g.json")):
        assert described(to_networkx(loaded)) == described(graph)


def test_the_edge_lists_that_networkx_writes():
    graph = nx.DiGraph([("007", "7", {"weight": 1.5, "note": "a, b"}), ("7", "x", {})])
    nx.write_edgelist(graph, "g.txt")
    assert edge_rows(load("g.txt")) == [("007", "7", 1.5, "a, b"), ("7", "x", None, None)]
    assert "line 2" in refusal(edges_from, "1 2 {}\n2 3 {'weight': heavy}\n")


def test_attributes_of_mixed_kinds():
    graph = nx.Graph()
    graph.add_node(
        1, a=1, b=1, c=[1, 2.5], d=np.int32(1), e=datetime(2024, 1, 1, 1, tzinfo=timezone(timedelta(hours=1)))
    )
    graph.add_node((2, 3), a=2.5, b="x")
    expected = [("1", 1.0, "1", [1.0, 2.5], 1, datetime(2024, 1, 1)), ("(2, 3)", 2.5, "x", None, None, None)]
    assert node_rows(load(graph)) == expected


GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="k" for="node" attr.name="size" attr.type="int"><default>5</default></key>
<key id="labelV" for="node" attr.name="labelV"/>
<graph edgedefault="directed">
<edge source="a" target="b"/><edge source="b" target="c" directed="false"/>
<node id="a"><data key="k"> 1 </data><data key="labelV">town</data></node>
<node id="b"><graph edgedefault="directed"><node id="c"/></graph><data key="k">2</data></node>
</graph></graphml>"""


def test_graphml_defaults_labels_nesting_and_mixed_direction():
    graph = load(write(GRAPHML, "g.graphml"))
    assert to_frame(graph, "node").drop("_uuid").rows() == [("a", "town", 1), ("b", "default", 2), ("c", "default", 5)]
    assert to_frame(graph, "edge").select("_schema", "_directed").rows() == [
        ("default", True),
        ("default_undirected", False),
    ]
    assert sorted(to_networkx(graph).edges) == [("a", "b"), ("b", "c"), ("c", "b")]


def test_gml():
    text = '# hi\nCreator "x"\ngraph [ node [ id 1 graphics [ x 1.5 ] tag "a" tag "b" ]\nedge [ source 1 target 2 ] ]'
    graph = load(write(text, "g.gml"))
    assert node_rows(graph) == [("1", 1.5, ["a", "b"]), ("2", None, None)]
    assert not graph.edges.schema("default").directed


HEAD = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graphml", GRAPHML.replace("> 1 <", ">big<"), 'line 6: the int64 property "size" cannot take "big"'),
        ("g.graphml", GRAPHML.replace(' target="b"', ""), "line 5"),
        ("g.graphml", GRAPHML[:-20], "line 7"),
        ("g.graphml", GRAPHML.replace("<edge ", "<hyperedge ", 1), "hyperedge"),
        ("g.graphml", '<!DOCTYPE g [<!ENTITY a "b">]>' + GRAPHML, "entity"),
        ("g.graphml", "<html/>", "not <graphml>"),
        ("g.gml", "graph [\nnode [ id ] ]", "line 2"),
        ("g.gml", "graph [ node [ id 1 ]", "line 1"),
        ("g.gml", "", "one graph"),
        ("g.gml", "graph [ node [ " + "a [ " * 2000 + "] " * 2002, "nested"),
        ("m.mtx", HEAD + "2 2 1\n3 1 1.0\n", "Line 3"),
        ("m.mtx", HEAD + "2 2 2\n1 1 1.0\n", "m.mtx"),
        ("m.mtx", HEAD + "2 2 99999999999\n", "but holds 0"),
        ("m.mtx", HEAD + "2000000000 2000000000 0\n", "empty rows"),
        ("m.mtx", HEAD + "2 2 1\n1 1 1\0\n", "line 3"),
        ("m.mtx", HEAD + "2 2 1\n1 1 1,5\n", 'line 3: "1 1 1,5"'),
        ("m.mtx", HEAD.replace("real", "complex") + "2 2 1\n1 1 1 5\n", "complex numbers"),
        ("m.mtx", "%%MatrixMarket matrix array real symmetric\n1 3\n1\n2\n3\n", "square"),
        ("m.mtx", "%%MatrixMarket matrix array real general\n0 5\n1\n", "declares 0"),
        ("m.mtx", "1 2\n", "Matrix Market"),
    ],
    ids=lambda value: value[:12],
)
def test_broken_graph_files(name, text, message):
    assert message in refusal(load, write(text, name))


@pytest.mark.parametrize("symmetric", [False, True])
def test_matrices_in_and_out(symmetric):
    matrix = sparse.random_array((9, 9), density=0.2, rng=1).tocsr()
    matrix = matrix + matrix.T if symmetric else matrix
    io.mmwrite("m.mtx", matrix)
    for graph, first in ((load(matrix), 0), (load("m.mtx"), 1)):
        assert graph.edges.schema("default").directed != symmetric
        assert graph.edges.count == (sparse.tril(matrix) if symmetric else matrix).nnz
        back, ids = to_scipy(graph, "weight")
        assert np.array_equal(back.toarray(), matrix.toarray())
        assert ids == [str(first + at) for at in range(9)]
    assert load(matrix, directed=True).edges.count == matrix.nnz


def test_matrix_ids_and_shapes():
    dense = write("%%MatrixMarket matrix array integer symmetric\n2 2\n0\n2\n3\n", "m.mtx")
    assert edge_rows(load(dense)) == [("2", "1", 2), ("2", "2", 3)]
    assert load(write(HEAD + "3 3 0\n", "m.mtx")).nodes.count == 3
    matrix = sparse.csr_array([[False, True], [False, False]])
    assert edge_rows(load(matrix, ids=["A", "B"])) == [("A", "B")]
    assert "2 nodes" in refusal(load, matrix, ids=["A"])
    assert edge_rows(load(sparse.csr_array([[0, 0, 4]]))) == [("row:0", "column:2", 4)]


def test_bare_nodes_of_a_graph_are_shared_and_can_be_filled_in():
    graph = load(nx.path_graph(3))
    graph, report = load_edges(graph, nx.path_graph(4), "more", {})
    assert (report.nodes, nodes_from("id,age\n1,30\n", graph=graph)[1].filled) == (1, 1)


def test_a_graph_goes_into_the_schema_that_is_named():
    graph, _ = load_edges(Graph(), sample(nx.Graph), "knows", {})
    assert types(graph.edges, "knows") == {"weight": "double"}
    assert graph.edges.schema("default").directed


def test_parts_of_a_networkx_graph():
    graph = nx.DiGraph([("A", "B", {"km": 2}), ("B", "C", {})])
    assert edge_rows(load_edges(Graph(), graph.edges(data=True), None, {})[0]) == [("A", "B", 2), ("B", "C", None)]
    assert "the NetworkX graph itself" in refusal(load_edges, Graph(), graph.edges, None, {})
    assert "the NetworkX graph itself" in refusal(load_nodes, Graph(), graph.nodes, None, {})


def test_networkx_nodes_with_one_text_are_not_merged():
    assert "the nodes 1 and '1' would have the same _id" in refusal(load, nx.Graph([(1, "1")]))
