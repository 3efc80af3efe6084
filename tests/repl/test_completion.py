from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import uql
from uql import language
from uql_repl import vocabulary
from uql_repl.commands import complete_command
from uql_repl.completion import complete_statement
from uql_repl.help import FIRST_STEPS, STATEMENTS


@pytest.fixture(scope="module")
def db():
    with uql.connect() as connection:
        connection.load_nodes({"_id": ["Ann", "Bob"], "age": [31, 45], "home town": ["Oslo", "Rome"]}, "user")
        connection.load_edges({"src": ["Ann"], "dst": ["Bob"], "strength": [0.5]}, "follow")
        yield connection


def completed(db, text):
    """Return the text as each suggestion would leave it."""
    offer = complete_command(db, text) if text.startswith("\\") else complete_statement(db, text, ["kind"])
    return [text[: len(text) - offer.length] + (each.text or each.name) for each in offer.suggestions]


def names(db, text):
    return [each.name for each in complete_statement(db, text).suggestions]


@pytest.mark.parametrize(
    ("kept", "typed", "result"),
    [
        ("", "FI", "find()"),
        ("return 1; explain ", "fi", "find()"),
        ("find().", "no", "nodes("),
        ("find()\n  // the people\n  .", "no", "nodes("),
        ("n().e()[:2].", "no", "no_circle()"),
        ("find().nodes() as n ", "ret", "return "),
        ("find().nodes() as n ", "or", "order by "),
        ("find().nodes() as n call { with n ", "kh", "khop()"),
        ("find().nodes() as n order by n.age ", "des", "desc"),
        ("algo(", "page_r", "page_rank"),
        ("algo(page_rank).params({", "dam", "damping: "),
        ('algo(PAGE_RANK).params({damping: 0.5, order: "asc", ', "li", "limit: "),
        ("algo(page_rank).params({order: ", "d", '"desc"'),
        ("algo(page_rank).params({order: ", '"d', '"desc"'),
        ("algo(page_rank).params({normalized: ", "t", "true"),
        ("algo(page_rank).params({weight: ", "", '"strength"'),
        ('algo(page_rank).params({edge_weight_property: ["strength", ', '"s', '"strength"'),
        ("algo(page_rank).params().write({", "d", "db: "),
        ("algo(page_rank).params().write({db: {", "", "property: "),
        ("algo(khop_all).params().write({file: {", "filename_n", "filename_num: "),
        ("algo(page_rank).params().edge_filter({", "stre", "strength"),
        ("algo(page_rank).params() as r return r.", "ra", "rank"),
        ("algo(degree).params() as d, s return s.", "tot", "total_degree"),
        ("find().nodes({@", "u", "user"),
        ("find().nodes({@user.", "a", "age"),
        ("find().nodes({", "ho", "`home town`"),
        ("find().nodes({", "`home t", "`home town`"),
        ("find().nodes({this.", "_i", "_id"),
        ("find().nodes({age > 3 && name ", "con", "contains "),
        ("find().nodes() as person return ", "pers", "person"),
        ("find().nodes() as person return count(", "pers", "person"),
        ("find().nodes() as person where person.", "ag", "age"),
        ("find().nodes() as person return max(person.", "ag", "age"),
        ("find().nodes() as person return person{", "ag", "age"),
        ("n(as first).e().n({age > first.", "ag", "age"),
        ("find().nodes() as a call { with a n(a).e(as link).n() return link.", "stre", "strength"),
        ("insert().into(@user).nodes([{age: 1}, {", "a", "age: "),
        ("update().edges().set({", "s", "strength: "),
        ("khop().src(1).direction(", "r", "right"),
        ("truncate().graph(", "", '"default"'),
        ("return ", "startsw", "startsWith("),
        ("return ", "$", "$kind"),
        ('load().into(@follow).edges("', "fol", "follows.csv"),
        ('load().into(@follow).edges("follows.csv", {', "dir", "directed: "),
        ("", "\\ti", "\\timing"),
        ("\\help ", "louv", "louvain"),
        ("\\format ", "j", "json"),
        ("\\use ", "", "default"),
        ("\\load ./", "f", "follows.csv"),
    ],
)
def test_the_one_thing_that_fits_is_offered(db, kept, typed, result):
    assert completed(db, kept + typed) == [kept + result]


@pytest.mark.parametrize(
    "text",
    ["// fi", "return 1 /* co", 'return "co', "return 1", "find().nodes() as ", "algo(degree).params() as a, ",
     "algo(nope).params({", "algo(page_rank).params({damping: 0.5, dam", "find().nodes().no", "return nope.",
     'load().graph("absent/', "\\quit "],
)  # fmt: skip
def test_nothing_is_offered(db, text):
    assert completed(db, text) == []


def test_nodes_and_edges_keep_their_own_names(db):
    assert set(names(db, "find().edges({@")) == {"default", "follow"}
    assert "age" in names(db, "n({") and "strength" not in names(db, "n({")
    assert "strength" in names(db, "n().e({") and "age" not in names(db, "n().e({")


def test_a_later_part_of_a_name_matches_too(db):
    assert {"page_rank", "sybil_rank"} <= set(names(db, "algo(rank"))


def test_descriptions_come_from_the_declarations(db):
    (algorithm,) = complete_statement(db, "algo(louv").suggestions
    (parameter,) = complete_statement(db, "algo(page_rank).params({damp").suggestions
    assert algorithm.description == db.describe("louvain").summary
    assert parameter.description == db.describe("page_rank").parameters["damping"].about.doc


def test_every_clause_and_method_has_a_description(db):
    for text in ["", *(f"{head}()." for head in language.METHODS)]:
        assert [each.name for each in complete_statement(db, text).suggestions if not each.description] == []


def test_every_offered_load_option_exists(db):
    with uql.connect() as other:
        report = other.load_graph("follows.csv", **dict.fromkeys(vocabulary.LOAD_OPTIONS))
    assert report.edges == 3


def test_commands_offer_folders_and_files_of_their_kind(db):
    Path("reports").mkdir()
    Path("daily.uql").touch()
    Path(".hidden.uql").touch()
    assert completed(db, "\\run ") == ["\\run daily.uql", "\\run reports/"]


def test_every_start_of_a_statement_can_be_completed(db):
    for statement in (STATEMENTS | FIRST_STEPS).values():
        for end in range(len(statement) + 1):
            assert complete_statement(db, statement[:end]).length <= end


@given(st.lists(st.sampled_from([*"()[]{}.,:;@$\"'`\0~ ", "algo", "load", "write", "params", "degree", "n", "as "])))
def test_nonsense_can_be_completed(db, pieces):
    text = "".join(pieces)
    for end in range(len(text) + 1):
        assert complete_statement(db, text[:end]).length <= end


def test_pictures_tasks_and_projections():
    db = uql.connect()
    db.execute('create().projection("eu"); algo(degree).write(); algo(lpa).write(); algo(degree).write()')
    assert names(db, "algo_dv(")[:2] == ["degree", "lpa"]
    assert names(db, "algo_dv(degree).") == ["params", "id"]
    assert names(db, "algo_dv(degree).params({limit: 3, di") == ["dimensions"]
    assert names(db, "algo_dv(degree).params({dimensions: 2}).id(") == ["3", "1"]
    assert names(db, "clear().task(") == ["3", "2", "1"]
    for text in ("algo(degree).params({projection: ", "drop().projection("):
        assert completed(db, text) == [text + '"eu"']
