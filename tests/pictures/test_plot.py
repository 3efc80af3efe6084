from xml.etree import ElementTree

import polars as pl
import pytest

import uql
from tests.pictures.support import Drawn, connected, pairs

EDGES = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "d"), ("d", "e")]


@pytest.fixture
def db():
    db = connected(EDGES)
    db.load_nodes(pl.DataFrame({"id": list("abcde"), "age": [5, 4, None, 2, 1], "team": ["x", "x", "y", "y", None]}))
    return db


def drawn(result, **options):
    return Drawn(result.plot(**options).html)


def test_only_the_rows_of_the_table_are_drawn(db):
    top = drawn(db.algo.degree().top_k(2))
    assert (top.facts, top.lines) == ({"c": {"degree": "3"}, "a": {"degree": "2"}}, pairs(["ac"]))
    assert drawn(db.algo.degree(), limit=2).names == {"a", "c"}
    assert drawn(db.execute("algo(degree).params() as r, s return r, s")).names == set("abcde")


@pytest.mark.parametrize(
    ("query", "lines"),
    [
        ("find().nodes({age > 1}) as n return n", ["ab"]),
        ('find().edges({_from == "c"}) as e return e', ["ca", "cd"]),
        ('find().edges({_from == "c"}) as e return e._from, e._to', ["ca", "cd"]),
        ('n({_id == "b"}).re()[2].n({_id == "d"}) as p return p', ["bc", "cd"]),
        ('n({_id == "b"} as one).re()[2].n(as other) return one, other', ["ba", "bd"]),
        ('find().nodes({_id in ["d", "e"]}) as s optional n(s).re(as e).n() return e', ["de"]),
        ('delete().nodes({_id == "a"}); find().edges() as e return collect(e)', ["bc", "cd", "de"]),
    ],
)
def test_queries_are_drawn(db, query, lines):
    assert drawn(db.execute(query)).lines == pairs(lines)


def test_size_and_color_name_columns_or_properties(db):
    for result in (db.algo.degree(), db.nodes(), db.execute("find().edges() as e return e")):
        facts = drawn(result, size="age", color="team").facts
        assert (facts["c"], facts["e"]) == ({"team": "y", "age": "null"}, {"team": "null", "age": "1"})
    by_text = drawn(db.execute("find().nodes() as n return n._id, n.team"))
    assert sorted(map(sorted, by_text.legend.values())) == [["a", "b"], ["c", "d"], ["e"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"color": "teem"}, 'Did you mean "team"'), ({"size": "team"}, "needs numbers"), ({"colour": 1}, '"color"')],
)
def test_a_wrong_option_is_named(db, options, message):
    with pytest.raises(uql.Error, match=message):
        db.algo.degree().plot(**options)


def test_a_table_without_nodes_cannot_be_drawn(db):
    with pytest.raises(uql.ArgumentError, match="cannot be drawn"):
        db.execute("return 1").plot()


@pytest.mark.parametrize(("dimensions", "kind"), [(2, "scatter"), (3, "scatter3d")])
def test_a_picture_is_saved_framed_and_given_to_plotly(db, folder, dimensions, kind):
    for table in (db.algo.louvain(), db.algo.degree()):
        picture = table.plot("out/p.html", dimensions=dimensions)
        assert (folder / "out/p.html").read_text("utf-8") == picture.html
        assert picture._repr_html_().count("<") == 2
        assert {trace.type for trace in picture.figure.data} == {kind}


def test_a_notebook_shows_both_ends_of_a_table_with_data_as_text(db):
    rows = [{"i": number, "t": "<b>&"} for number in range(50)]
    result = db.execute("uncollect $all as x return x.i as i, x.t as `<i>`", {"all": rows})
    rows = [[cell.text for cell in row] for row in ElementTree.fromstring(result._repr_html_()).iter("tr")]
    ends = [[str(number), "<b>&"] for number in (*range(10), *range(40, 50))]
    assert rows == [["i", "<i>"], *ends[:10], ["…", "…"], *ends[10:]]
