"""How cells become typed properties."""

from datetime import datetime

import pytest

from tests.formats.support import edge_rows, edges_from, node_rows, nodes_from, refusal, types
from uql_engine.runtime import Job


def table(cells, heading="x", separator=";"):
    return f"id{separator}{heading}\n" + "".join(f"n{at}{separator}{cell}\n" for at, cell in enumerate(cells))


def column(cells, heading="x", separator=";", **options):
    graph, _ = nodes_from(table(cells, heading, separator), **options)
    return types(graph.nodes)["x"], [value for _, value in node_rows(graph)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", ""], ("int64", [1, -2, None])),
        (["9007199254740993", "9007199254740992", ""], ("int64", [9007199254740993, 9007199254740992, None])),
        (["18446744073709551615", "1"], ("uint64", [2**64 - 1, 1])),
        (["9" * 25, "1"], ("string", ["9" * 25, "1"])),
        (["1"] * 500 + ["2.5"], ("double", [1.0] * 500 + [2.5])),
        (["1"] * 500 + ["007"], ("string", ["1"] * 500 + ["007"])),
        (["1e3", ".5", "inf"], ("double", [1000.0, 0.5, float("inf")])),
        (["1.234,5", "−2,5", "1 000"], ("double", [1234.5, -2.5, 1000.0])),
        (["1,234.5", "12"], ("double", [1234.5, 12.0])),
        (["1", "n/a", "\\N"], ("int64", [1, None, None])),
        (["NA", "none"], ("string", ["NA", "none"])),
        (["NAN", "INF"], ("string", ["NAN", "INF"])),
        (["TRUE", "false"], ("bool", [True, False])),
        (["02134", "90210"], ("string", ["02134", "90210"])),
        (["1.2.3", "10.0.0.1"], ("string", ["1.2.3", "10.0.0.1"])),
        (["20240131", "20240201"], ("int64", [20240131, 20240201])),
        (["2024-01-31", "2024-02-30"], ("string", ["2024-01-31", "2024-02-30"])),
    ],
)
def test_every_row_decides_the_type(cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["1", "2", "3x", "4"], 'line 4: "3x" is no number'),
        (["2024-01-31", "2024-02-30", "2024-03-01"], 'line 3: "2024-02-30" is no time'),
        (["25/03/2024", "26/03/2024", "03/27/2024"], 'line 4: "03/27/2024" is no time'),
        (["$5", "$6.50"], 'line 2: "$5" is no plain number'),
    ],
)
def test_a_cell_that_makes_its_column_text_is_announced(cells, warning):
    with Job() as job:
        assert column(cells) == ("string", cells)
    assert warning in job.warnings[0]


@pytest.mark.parametrize(("cells", "separator"), [(["1.234", "5"], ";"), (["1,234", "5"], ";"), (['"1,234"'], ",")])
def test_a_mark_that_may_group_thousands_is_asked_about(cells, separator):
    assert "decimal:" in refusal(column, cells, "x", separator)
    assert {column(cells, "x", separator, decimal=mark)[1][0] for mark in ".,"} == {1.234, 1234}


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-01", "2024-03-25 14:30:00"],
        ["2024/3/1", "2024/3/25 14:30"],
        ["2024.03.01", "2024.03.25 14:30"],
        ["2024-03-01T01:00:00+01:00", "2024-03-25T14:30:00Z"],
        ["2024-03-01 00:00:00 UTC", "2024-03-25 14:30:00 UTC"],
        ["01/03/2024", "25/03/2024 14:30"],
        ["3/1/2024 12:00 AM", "3/25/2024 2:30 PM"],
        ["01.03.2024", "25.03.2024 14:30:00"],
        ["1 March 2024", "25-Mar-2024 14:30"],
        ["March 1st, 2024", "Mar 25, 2024, 2:30 pm"],
    ],
)
def test_spellings_of_times(cells):
    assert column(cells) == ("datetime", [datetime(2024, 3, 1), datetime(2024, 3, 25, 14, 30)])


def test_many_distinct_times():
    times = [datetime.fromordinal(730_000 + day).replace(second=day % 60, microsecond=day) for day in range(1100)]
    assert column([time.isoformat() for time in times]) == ("datetime", times)


def test_day_or_month_first_is_asked_about():
    cells = ["01/01/2024", "01/02/2024 10:30"]
    message = refusal(column, cells)
    assert 'line 3: "01/02/2024 10:30"' in message
    assert 'date_format: "%d/%m/%Y"' in message
    assert column(cells, date_format="%d/%m/%Y")[1][1] == datetime(2024, 2, 1, 10, 30)
    assert column(cells, date_format="%m/%d/%Y")[1][1] == datetime(2024, 1, 2, 10, 30)
    assert column(cells, types={"x": "string"})[1] == cells
    assert "date_format" in refusal(column, cells, date_format="%Q")


@pytest.mark.parametrize(
    ("word", "cells", "expected"),
    [
        ("String", ["1", "2"], ("string", ["1", "2"])),
        ("int", ["007", "2.0", "3000000000"], ("int64", [7, 2, 3_000_000_000])),
        ("float", ["9.65", "1"], ("double", [9.65, 1.0])),
        ("boolean", ["yes", "0"], ("bool", [True, False])),
        ("date", ["20240131"], ("datetime", [datetime(2024, 1, 31)])),
        ("timestamp", ["86400", "2024-01-31 00:00:00.5"], ("timestamp", [datetime(1970, 1, 2), datetime(2024, 1, 31)])),
        ("int[]", ["1;2", '"[3, null]"', '""', ""], ("int64[]", [[1, 2], [3, None], [], None])),
    ],
)
def test_typed_headings(word, cells, expected):
    assert column(cells, f"x:{word}", ",") == expected


@pytest.mark.parametrize(
    ("type_name", "cell"),
    [
        ("int64", "2.5"),
        ("int32", "3000000000"),
        ("uint32", "-1"),
        ("float", "1e99"),
        ("bool", "2"),
        ("datetime", "soon"),
    ],
)
def test_a_declared_type_refuses_what_it_cannot_hold(type_name, cell):
    message = refusal(column, ["", cell], "x", ",", types={"x": type_name})
    assert f'line 3: the {type_name} property "x" cannot take "{cell}"' in message


def test_the_type_of_an_existing_property_wins():
    graph, _ = nodes_from("id,zip,score\nA,02134,1.5\n")
    graph, _ = nodes_from("id,zip,score\nB,90210,2\n", graph=graph)
    assert node_rows(graph) == [("A", "02134", 1.5), ("B", "90210", 2.0)]
    assert '"high"' in refusal(nodes_from, "id,score\nC,high\n", graph=graph)


def test_unix_seconds_are_times_where_declared():
    text = "src,dst,at\nA,B,1289241911.72836\nB,C,1289241912\nC,A,2024-03-01\n"
    times = [datetime(2010, 11, 8, 18, 45, 11, 728360), datetime(2010, 11, 8, 18, 45, 12), datetime(2024, 3, 1)]
    assert [row[2] for row in edge_rows(edges_from(text, types={"at": "datetime"})[0])] == times
    whole = [time.replace(microsecond=0) for time in times]
    assert [row[2] for row in edge_rows(edges_from(text, types={"at": "timestamp"})[0])] == whole
    for cell in ("2024", "45353", "20241399", "1289241911000"):
        assert cell in refusal(edges_from, f"src,dst,at\nA,B,{cell}\n", types={"at": "datetime"})
