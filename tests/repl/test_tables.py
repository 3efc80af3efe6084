import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

import uql
from uql_repl.progress import progress_line
from uql_repl.tables import print_table, rounded
from uql_repl.terminal import duration, visible


def drawn(db, statement, parameters=None, *, width=80, max_rows=100):
    console = Console(file=io.StringIO(), width=width)
    for table in db.execute(statement, parameters).tables():
        print_table(console, table, max_rows=max_rows, advice="ask for all")
    return console.file.getvalue()


def rows_of(text):
    return [[cell.strip() for cell in line.split("│")[1:-1]] for line in text.splitlines() if line.startswith("│")]


def test_items_of_one_stream_share_a_table_and_numbers_line_up(db):
    assert drawn(db, 'uncollect ["Ann", "李", null] as name, [0.5, 120.25, null] as score return name, score') == (
        "╭──────┬────────╮\n"
        "│ name │  score │\n"
        "├──────┼────────┤\n"
        "│ Ann  │   0.50 │\n"
        "│ 李   │ 120.25 │\n"
        "│ null │   null │\n"
        "╰──────┴────────╯\n"
        "3 rows\n"
    )


def test_the_digits_that_line_a_column_up_are_true(db):
    assert rows_of(drawn(db, "uncollect [2 / 3, 2 / 300] as x return x"))[1:] == [["0.66666667"], ["0.00666667"]]


def test_independent_items_get_a_table_each(db):
    text = drawn(db, "uncollect [1, 2] as a uncollect [3] as b return a, b")
    assert rows_of(text) == [["a"], ["1"], ["2"], ["b"], ["3"]]


def test_an_algorithm_says_which_direction_and_weight_it_used(db):
    db.load_edges("follows.csv")
    assert "3 rows · page_rank, direction out, unweighted" in drawn(db, "algo(page_rank).params() as r return r")


def test_paths_print_as_arrows(db):
    db.load_edges("follows.csv", "follow")
    assert "Bob -[follow]-> Cy" in drawn(db, 'n({_id == "Bob"}).re().n() as p return p')


def test_an_empty_result_says_so(db):
    assert drawn(db, "find().nodes() as n return n._id").endswith("0 rows\n")


@pytest.mark.parametrize(
    ("count", "max_rows", "shown"),
    [(100, 100, list(range(100))), (1234, 100, [*range(10), "…", *range(1224, 1234)]), (9, 3, [0, 1, "…", 8]),
     (2, 1, [0, "…"])],
)  # fmt: skip
def test_a_long_result_shows_its_ends_and_its_count(db, count, max_rows, shown):
    text = drawn(db, "uncollect $all as n return n", {"all": list(range(count))}, max_rows=max_rows)
    assert rows_of(text)[1:] == [[str(cell)] for cell in shown]
    assert f"{count:,} rows" in text
    assert ("ask for all" in text) == (count > max_rows)


def test_only_the_shown_rows_are_made_into_text(db, monkeypatch):
    converted, text_frame = [], uql.Table.text_frame
    monkeypatch.setattr(uql.Table, "text_frame", lambda table: converted.append(len(table)) or text_frame(table))
    drawn(db, "uncollect $all as n return n", {"all": list(range(5000))})
    assert sum(converted) == 20


def test_data_is_neither_markup_nor_escapes(db):
    text = drawn(db, "return $v as `[red]a\x1b[2J`", {"v": "[/bold] :smile: \x1b]0;x\x07\x9b\n\u202e"})
    assert rows_of(text) == [[r"[red]a\u001b[2J"], [r"[/bold] :smile: \u001b]0;x\u0007\u009b\n\u202e"]]


def test_columns_with_no_room_are_named(db):
    items = ", ".join(f"n * 1000000 as column_{number}" for number in range(9))
    text = drawn(db, f"uncollect [1, 2] as n return {items}")
    assert rows_of(text)[0] == [f"column_{number}" for number in range(7)]
    assert "no room for 2 columns: column_7, column_8" in text


def test_one_wide_row_is_turned_on_its_side(db):
    text = drawn(db, "return " + ", ".join(f"{number} as column_{number}" for number in range(9)))
    assert rows_of(text) == [[f"column_{number}", str(number)] for number in range(9)]


def test_long_text_wraps_and_is_cut_but_numbers_stay_whole(db):
    text = drawn(
        db,
        "uncollect [1, 2] as n, [$long, $long] as t return t, n * 123456789012345 as big",
        {"long": "x" * 999},
        width=40,
    )
    assert text.count("…") == 2 and "246913578024690" in text


@given(st.lists(st.text(max_size=60), min_size=1, max_size=6), st.integers(12, 100), st.sampled_from([1, 2]))
def test_a_table_is_never_wider_than_the_terminal(db, texts, width, rows):
    items = ", ".join(f"[$v{number}, null] as c{number}" for number in range(len(texts)))
    names = ", ".join(f"c{number}" for number in range(len(texts)))
    values = {f"v{number}": text for number, text in enumerate(texts)}
    text = drawn(db, f"uncollect {items} return {names} limit {rows}", values, width=width)
    assert max(map(cell_len, text.split("\n"))) <= width
    assert visible(text, lines=True) == text


@pytest.mark.parametrize(
    ("number", "shown"),
    [("0.3333333333333333", "0.333333"), ("0.30000000000000004", "0.3"), ("51.50735091", "51.50735091"),
     ("1234567.1234567891", "1234567.123457"), ("0.00012345678901234567", "0.000123457"), ("1e-7", "1e-7"),
     ("1.2345678901234567e-9", "1.23457e-09"), ("0.9999999999999999", "1.0"), ("NaN", "NaN"),
     ("9007199254740993", "9007199254740993")],
)  # fmt: skip
def test_only_long_doubles_are_rounded(number, shown):
    assert rounded(number) == shown


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_rounding_keeps_six_digits(value):
    assert math.isclose(float(rounded(repr(value))), value, rel_tol=5.1e-6)


@pytest.mark.parametrize(
    ("seconds", "shown"), [(0.00042, "0.4 ms"), (0.25, "250 ms"), (0.9999, "1.0 s"), (119.7, "2 min 0 s")]
)
def test_durations(seconds, shown):
    assert duration(seconds) == shown


def test_progress_has_a_bar_only_where_the_total_is_known():
    known = progress_line(uql.Progress("searching", 1, 4), 2, unicode=False)
    assert known[2:] == f"searching  {'#' * 6}{'.' * 18}  25%  2 s  Ctrl-C stops"
    assert progress_line(uql.Progress("compiling"), 2)[2:] == "compiling  2 s  Ctrl-C stops"
