"""Delimited text as people save it: the same graph, or a message that names the cause and the option."""

import bz2
import csv
import gzip
import io
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.support import edge_rows, edges_from, node_rows, nodes_from, refusal, types, write
from uql_engine.formats.loading import load_edges, load_file
from uql_engine.formats.readers import delimited
from uql_engine.formats.readers.splitting import split_regular, split_rows
from uql_engine.graph.snapshot import Graph

EDGES = [("Ann", "Bob", 1.5), ("Bob", "Cy", 2.25), ("Cy", "Ann", 3.0)]
BODY = "Ann,Bob,1.5\nBob,Cy,2.25\nCy,Ann,3\n"
CLEAN = "src,dst,weight\n" + BODY
FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": CLEAN.replace(",", "   \t ").replace("\n", " \n  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace("3", "3.0").replace(",", ";").replace(".", ","),
    "decimal commas and spaces": BODY.replace("3", "3.0").replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'src,dst,weight\nAnn,Bob,"1,5"\nBob,Cy,"2,25"\nCy,Ann,3\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": 'src, dst, weight\n "Ann" , "Bob", "1.5"\nBob,Cy,2.25\nCy,Ann,3\n',
    "all quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"',
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "comments": '# made by "someone, somewhere\n% too\n' + CLEAN.replace("Bob,Cy", "# a, b, c\n#note\nBob,Cy"),
    "marked header": "#" + CLEAN,
    "title": "Friends in 2024\n" + CLEAN,
    "title with a comma": "Friends, 2024\n" + CLEAN,
    "title from a spreadsheet": "Friends,,\n,,\n" + CLEAN,
    "title, no header": "Friends\n\n" + BODY,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.rstrip().replace("\n", "\n,"),
    "unfamiliar header": "giver,taker,sum\n" + BODY,
    "ends last": "weight,TO,From\n1.5,Bob,Ann\n2.25,Cy,Bob\n3,Ann,Cy\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_same_graph(form):
    assert edge_rows(edges_from(FORMS[form])[0]) == EDGES


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_of_a_long_file(form):
    """Past the rows that are sampled, another splitter takes over."""
    ending = "\r" if form == "cr" else "\n"
    lines = [line + ending for line in FORMS[form].split(ending)]
    first = next(at for at, line in enumerate(lines) if "Ann" in line)
    body = [line for line in lines[first:] if line != ending or form == "blank rows"]
    assert edge_rows(edges_from("".join(lines[:first] + body * 120))[0]) == EDGES * 120


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".xz", lzma), (".BZ2", bz2)])
def test_compressed(suffix, module):
    packed = module.compress(CLEAN.encode())
    assert edge_rows(edges_from(packed, "data.csv" + suffix)[0]) == EDGES
    assert "cannot be read" in refusal(edges_from, packed[:-9], "data.csv" + suffix)


@pytest.mark.parametrize(
    "ends",
    ["_from,_to", "SRC,Dst", "Source,Target", "from,to", "~from,~to", ":START_ID,:END_ID", "source_id,target_id"],
)
def test_named_ends_in_any_position(ends):
    start, end = ends.split(",")
    assert edge_rows(edges_from(f"note,{end},{start}\nhi,B,A\n")[0]) == [("A", "B", "hi")]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_not_guessed(encoding):
    content = "src,dst\nZoë,José\n".encode(encoding)
    assert "encoding:" in refusal(edges_from, content)
    assert edge_rows(edges_from(content, encoding=encoding)[0]) == [("Zoë", "José")]


@pytest.mark.parametrize("padding", [0, 300])
@pytest.mark.parametrize("odd", ["007", "+7", "-0", "7.0", "1e3", "NA", "null", "9007199254740993", "9" * 30])
def test_ids_are_exact_text(odd, padding):
    rows = [("7", "0")] * padding + [("7", odd), ("9007199254740992", "1000"), (odd, "0")]
    assert edge_rows(edges_from("src,dst\n" + "".join(f"{start},{end}\n" for start, end in rows))[0]) == rows


@pytest.mark.parametrize(
    "text",
    ["Ann,Bob\nBob,Cy\n", "a,b\nb,c\n", "007,7\n1e3,NA\n", "root,1\n1,2\n2,3\n"],
)
def test_a_first_edge_is_not_taken_for_a_header(text):
    assert edge_rows(edges_from(text)[0]) == [tuple(line.split(",")) for line in text.split()]


@pytest.mark.parametrize("header", ["person,friend", "Follower,Followee", "user_a,user_b", "node1,node2"])
def test_a_header_is_not_taken_for_an_edge(header):
    assert edge_rows(edges_from(f"{header}\nAnn,Bob\nBob,Cy\n")[0]) == [("Ann", "Bob"), ("Bob", "Cy")]


@pytest.mark.parametrize("top", ["u v", "My graph\nsrc dst", "Report\nof\ntoday\n\nwho whom"])
def test_words_above_numbers_are_no_edges(top):
    assert edge_rows(edges_from(top + "\n1 2\n2 3\n3 1\n")[0]) == [("1", "2"), ("2", "3"), ("3", "1")]


def test_a_comment_can_hold_the_header():
    graph, _ = edges_from("# made today\n# dst src km\n1 2 3\n")
    assert (edge_rows(graph), types(graph.edges)) == ([("2", "1", 3)], {"km": "int64"})


@pytest.mark.parametrize(
    "text",
    [
        "giver,taker\nAnn,Bob\nBob,Cy\n",
        "Ann,Bob,heavy\nBob,Cy,3\nCy,Di,4\n",
        "person,friend,2024\nAnn,Bob,1\n",
        "who,whom\nann@example.org,bob@example.org\n",
        "0,1\nAnn,Bob\n",
        "Giver,Taker\nAnn,Bob\n",
        "Ann,Bob\n",
        "Giver,Taker\n" + "Ann,Bob\nBob,Cy\n" * 20,
    ],
)
def test_a_doubtful_first_row_is_asked_about(text):
    assert "line 1" in (message := refusal(edges_from, text))
    assert "header: true" in message
    assert edges_from(text, header=False)[1].edges == edges_from(text, header=True)[1].edges + 1 == len(text.split())


@pytest.mark.parametrize("text", ["u1,u2\nu3,u4\n", "a@x.org,b@x.org\nc@y.org,d@y.org\n"])
def test_a_first_row_of_codes_like_those_below_is_data(text):
    assert edges_from(text)[1].edges == 2


def test_a_number_does_not_say_whether_there_is_a_header():
    assert "true or false" in refusal(edges_from, "src,dst\nAnn,Bob\n", header=0)


@pytest.mark.parametrize(
    "text", ["src\tdst\nthe\tend\n#\tof\n", "src,dst\nsing,er\n##ing,s\n", "src,dst\n1,2\n#N/A,3\n3,4\n"]
)
def test_a_row_is_not_lost_for_a_comment(text):
    assert "line 3" in (message := refusal(edges_from, text))
    assert "may be a comment" in message
    assert edges_from(text, comment="")[1].edges == edges_from(text, comment="#")[1].edges + 1


def test_an_edge_that_reads_like_a_header_further_down_stays_an_edge():
    assert edges_from("went,from\nfrom,to\nto,went\n")[1].edges == 3


def test_ids_that_start_like_comments():
    assert edge_rows(edges_from("src,dst\n#rust,#go\nAnn,#rust\n")[0]) == [("#rust", "#go"), ("Ann", "#rust")]
    text = "src,dst\n#rust,Ann\nAnn,Bob\n"
    assert 'line 2: "#rust,Ann" may be a comment' in refusal(edges_from, text)
    assert [edges_from(text, comment=mark)[1].edges for mark in ("", "#")] == [2, 1]
    assert edges_from("1 2\n#2 3\n3 4\n4 5\n")[1].edges == 3


def test_two_possible_separators_are_asked_about():
    text = "Lee, Ann;Ray, Bob\nRay, Bob;Fox, Cy\n"
    assert "separator:" in refusal(edges_from, text)
    assert edge_rows(edges_from(text, separator=";")[0])[0] == ("Lee, Ann", "Ray, Bob")


@pytest.mark.parametrize("count", [1, 300])
def test_text_that_starts_as_compressed_data_does(count):
    assert edge_rows(edges_from("src,dst\n" + "x^2,y\n" * count)[0]) == [("x^2", "y")] * count


def test_spaces_within_names_do_not_separate():
    assert edge_rows(edges_from("Ann Lee,Bob Ray\nBob Ray,Cy Fox\n")[0])[1] == ("Bob Ray", "Cy Fox")
    assert node_rows(nodes_from("Ann Lee\nBob Ray\n", header=False)[0]) == [("Ann Lee",), ("Bob Ray",)]
    assert node_rows(nodes_from("name\nRoom 1\nRoom 2\n")[0]) == [("Room 1",), ("Room 2",)]


def test_quotes_null_and_empty_text():
    graph, _ = nodes_from('id,note\nA,"a,""b"""\nB,"two\nlines"\nC,""\nD,\nE," kept "\nF,5" nail\nG,NA\n')
    assert [note for _, note in node_rows(graph)] == ['a,"b"', "two\nlines", "", None, " kept ", '5" nail', "NA"]


@pytest.mark.parametrize("padding", [0, 300])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("C", '"C" has 1 cell'),
        ("C,5", '"C,5" has 2 cells'),
        ("C,D,1,2", '"C,D,1,2" has 4 cells'),
        ("C,,1", 'has no end in the column "dst"'),
        ('"",C,1', "has no start"),
        ('C,"D,1', "quote"),
        ("C,D,x", 'the int64 property "n" cannot take "x"'),
        ("src,dst,n:int", "header"),
    ],
)
def test_a_bad_row_is_located_or_skipped(row, cause, padding):
    text = "# note\nsrc,dst,n:int\n" + "A,B,1\n" * padding + f"A,B,1\n{row}\nB,A,2\n"
    message = refusal(edges_from, text)
    assert message.startswith(f"data.csv, line {padding + 4}: ")
    assert cause in message
    graph, report = edges_from(text, on_error="skip")
    assert (graph.nodes.count, graph.edges.count, report.skipped) == (2, padding + 2, 1)
    assert message.startswith(report.skipped_rows[0])


@pytest.mark.parametrize("odd", ["\n", "# note\n", "007,1\n", '"x\n' + "y\n" * 40 + '",1\n'])
def test_a_file_is_read_in_pieces(odd, monkeypatch):
    plain = "".join(f"{at},{at + 1}\n" for at in range(300))
    text = "src,dst\n" + plain + odd + plain
    whole = edge_rows(edges_from(text)[0])
    monkeypatch.setattr(delimited, "PIECE_BYTES", 60)
    assert edge_rows(edges_from(text)[0]) == whole
    last_line = text.count("\n") + 1
    assert f"line {last_line}: " in refusal(edges_from, text + "1,\n")


def test_lines_are_counted_across_quoted_newlines_and_blank_rows():
    assert "line 6" in refusal(edges_from, 'src,dst,note\nA,B,"x\ny"\n\n# hm\nC,,z\n')


def test_a_short_first_row_is_not_dropped_as_a_title():
    assert "skip: 1" in refusal(edges_from, "Ann\nAnn,Bob\nBob,Cy\n")
    assert edges_from("Ann\nAnn,Bob\nBob,Cy\n", skip=1)[1].edges == 2
    assert "line 1" in refusal(edges_from, "Ann,Bob\nBob,Cy,1\nCy,Ann,2\n")


def test_a_problem_line_above_numbers_is_a_title():
    graph, report = edges_from("p tw 3 2\n1 2\n2 3\n")
    assert edge_rows(graph) == [("1", "2"), ("2", "3")]
    assert "p tw 3 2" in report.notes[0]


def test_options_name_the_columns():
    text = "x,A,\\N,B,1\ny,B,5,C,2\n"
    graph, _ = edges_from(text, src=2, dst="to", columns=["kind", "a", "n", "to"], null="\\N", ignore=[5])
    assert edge_rows(graph) == [("A", "B", "x", None), ("B", "C", "y", 5)]
    assert types(graph.edges) == {"kind": "string", "n": "int64"}


@pytest.mark.parametrize(
    "text",
    [
        ",person,friend,source\n0,Ann,Bob,web\n1,Bob,Cy,web\n",
        "Source,Target,Type,Origin\nAnn,Bob,Undirected,web\nBob,Cy,Undirected,web\n",
    ],
)
def test_columns_that_pandas_and_gephi_add(text):
    graph, report = edges_from(text)
    assert edge_rows(graph) == [("Ann", "Bob", "web"), ("Bob", "Cy", "web")]
    assert report.directed == ("Undirected" not in text)


def test_ids_that_look_alike_are_kept_apart_and_announced():
    _, report = edges_from("src,dst\nAnn,Bob\nBob,ANN\n")
    assert (report.nodes, report.notes) == (3, ['The ids "Ann" and "ANN" look alike, but are different nodes.'])


def test_adjacency_lists():
    text = "1 2 3\n2 3\n4\n3 1\n"
    assert "adjacency" in refusal(edges_from, text)
    graph, _ = edges_from(text, format="adjacency")
    assert (graph.nodes.count, edge_rows(graph)) == (4, [("1", "2"), ("1", "3"), ("2", "3"), ("3", "1")])


def test_several_files():
    write("src,dst,w\nA,B,1\n", "part1.csv")
    write("B,C,2.5\nC,B,3\n", "part2.csv")
    write("Target;Source\nA;C\n", "part3.csv")
    graph, report = load_edges(Graph(), "part*.csv", "default", {})
    assert edge_rows(graph) == [("A", "B", 1.0), ("B", "C", 2.5), ("C", "B", 3.0), ("C", "A", None)]
    assert [path.name for path in report.files] == ["part1.csv", "part2.csv", "part3.csv"]
    assert "part2.csv, line 1" in refusal(load_edges, Graph(), "part*.csv", "default", {"types": {"w": "int64"}})


@pytest.mark.parametrize(
    ("text", "counts"), [("src,dst\nA,B\n", (2, 1)), ("Id,Label\nA,B\n", (1, 0)), ("1\n2\n", (2, 0)), ("1 2\n", (2, 1))]
)
def test_a_file_tells_whether_it_holds_nodes_or_edges(text, counts):
    graph, _ = load_file(Graph(), write(text))
    assert (graph.nodes.count, graph.edges.count) == counts


cell = st.text(st.sampled_from('ab1 ,;"\n#é'), max_size=4)


@given(st.lists(st.tuples(cell, cell, cell), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_rows_are_split_as_the_csv_module_writes_them(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    assert split_rows(text.getvalue().encode(), separator)["cells"].to_list() == list(map(list, rows))


spelling = st.sampled_from(
    ["1", "20", "0", "-3", "007", "+1", "", " 1", "a", "a b", '"a"', '" a"', '""', '"a,b"', 'a"']
)


@given(st.lists(st.lists(spelling, min_size=1, max_size=3), min_size=1, max_size=3), st.sampled_from(", "))
def test_the_fast_splitter_agrees_or_declines(rows, separator):
    data = "".join(separator.join(row) + "\n" for row in [["1", "2"], *rows]).encode()
    if (columns := split_regular(data, separator, 2, {0, 1})) is not None:
        cells = [list(row) for row in zip(*(column.cast(str) for column in columns), strict=True)]
        assert cells == split_rows(data, separator)["cells"].to_list()
