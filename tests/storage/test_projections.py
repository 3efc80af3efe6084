"""A projection gives what its filters would, on the graph as it is, and does work only when that has changed."""

import gc
import random
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from types import SimpleNamespace

import networkx as nx
import numpy as np
import polars as pl
import pytest

import uql
from tests.storage.support import load_random, one
from uql.executor import projections
from uql_engine.algorithms.centrality._page_rank import RankFlow
from uql_engine.algorithms.paths import _landmarks
from uql_engine.graph.topology import Adjacency

CREATE = 'create().projection("p").node_filter({x < 700}).edge_filter({weight > 0.2})'


@pytest.fixture
def db(db):
    load_random(db, 120, 600)
    db.execute("update().nodes({_id in ['n0', 'n1', 'n2']}).set({x: 1})")
    db.execute(CREATE)
    return db


@pytest.fixture
def work(monkeypatch):
    """The names of the costly things that have been built."""
    done = []
    for name, owner, attribute in (
        ("ranks", RankFlow, "ranks"),
        ("landmarks", _landmarks, "_measure"),
        ("adjacency", Adjacency, "__init__"),
    ):
        real = getattr(owner, attribute)
        monkeypatch.setattr(owner, attribute, lambda *given, name=name, real=real: (done.append(name), real(*given))[1])
    return done


def oracle(db):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(node["_id"] for node in db.nodes() if node["x"] < 700)
    for edge in db.edges():
        if edge["weight"] > 0.2 and edge["_from"] in graph and edge["_to"] in graph:
            graph.add_edge(edge["_from"], edge["_to"], weight=edge["weight"])
    return graph


def ranks(db, **given):
    table = db.algo.page_rank(projection="p", **given)
    return dict(zip(table["_id"], table["rank"], strict=True))


def cost(db, **given):
    return db.algo.shortest_path(projection="p", ids="n0", ids2="n1", landmark_num=2, **given)["totalCost"]


def change(db, chance, step):
    a, b = chance.sample(db.nodes()["_id"][3:], 2)
    statement = chance.choice(
        [
            "insert().into(@default).edges([{_from: $a, _to: $b, weight: $w}])",
            "insert().into(@default).edges([{_from: 'n0', _to: 'n1', weight: $w}])",
            "insert().into(@default).nodes([{_id: $new, x: $x}])",
            "update().nodes({_id == $a}).set({x: $x})",
            "update().edges({_from == $a || _from == 'n0'}).set({weight: $w})",
            "update().edges({weight > 0.9}).set({weight: this.weight + $w})",
            "delete().nodes({_id == $a})",
            "delete().edges({_to == $a || _to == 'n1'}).limit(2)",
            'compact().graph("default")',
        ]
    )
    db.execute(statement, {"a": a, "b": b, "new": f"new {step}", "w": chance.random(), "x": chance.randrange(1000)})


@pytest.mark.parametrize("reads", ["writer", "reader"])
def test_answers_follow_random_changes(db, reads):
    chance = random.Random(reads)
    with db if reads == "writer" else uql.connect(db.path, read_only=True) as asked:
        for step in range(25):
            change(db, chance, step)
            graph = oracle(db)
            for weight in (None, "weight"):
                expected = nx.pagerank(graph, weight=weight, tol=1e-13, max_iter=1000)
                assert ranks(asked, weight=weight) == pytest.approx(expected, abs=1e-7)
                assert ranks(asked, weight=weight, ids="n2") == pytest.approx({"n2": expected["n2"]}, abs=1e-7)
                length = nx.shortest_path_length(graph, "n0", weight=weight).get("n1")
                assert cost(asked, weight=weight, direction="out") == pytest.approx([] if length is None else [length])


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("reads", ["writer", "reader"])
def test_nothing_is_computed_again_until_the_projection_changes(db, work, weight, reads):
    def ask():
        work.clear()
        ranks(asked, ids="n0", weight=weight), cost(asked, weight=weight)
        return set(work)

    with db if reads == "writer" else uql.connect(db.path, read_only=True) as asked:
        assert ask() == {"adjacency", "ranks", "landmarks"}
        assert ask() == set()
        db.execute("insert().into(@default).nodes([{_id: 'outside', x: 900}])")
        db.execute("insert().into(@default).edges([{_from: 'n0', _to: 'outside', weight: 1}])")
        db.execute('algo(page_rank).params({projection: "p"}).write({db: {property: "rank"}})')
        assert ask() == set()
        db.execute("update().nodes({_id == 'outside'}).set({x: 5})")
        assert ask() == {"adjacency", "ranks", "landmarks"}


def test_results_are_not_kept_outside_a_projection(db, work):
    db.execute('create().projection("all")')
    for given in ({"projection": "all"}, {}, {}, {"projection": "all"}):
        db.algo.page_rank(**given)
    assert work.count("ranks") == 3


@pytest.mark.parametrize("normalized", [None, False])
@pytest.mark.parametrize("shape", ["random", "small components"])
def test_page_rank_restarts_from_its_last_scores(normalized, shape):
    db = uql.connect()
    load_random(db, *((3000, 12_000) if shape == "random" else (30_000, 0)))
    if shape != "random":
        starts = np.random.default_rng(0).integers(0, 30_000, 60_000)
        ends = starts - starts % 10 + np.arange(60_000) % 10
        db.load_edges(
            pl.DataFrame({"src": np.char.add("n", starts.astype(str)), "dst": np.char.add("n", ends.astype(str))})
        )
    db.execute('create().projection("p")')
    db.algo.page_rank(projection="p", normalized=normalized)
    db.execute("insert().into(@default).nodes([{_id: 'new'}]); delete().nodes({_id == 'n7'})")
    warm, cold = db.algo.page_rank(projection="p", normalized=normalized), db.algo.page_rank(normalized=normalized)
    assert warm.stats["converged"] and warm.stats["iterations"] < cold.stats["iterations"]
    assert warm["rank"] == pytest.approx(cold["rank"], rel=1e-4)


@pytest.mark.filterwarnings("ignore::uql.Warning")
@pytest.mark.parametrize(
    "given", [{"loop_num": 3}, {"max_iterations": 4}, {"init_value": 2.0}, {"source_ids": "n0"}], ids=str
)
def test_a_run_that_depends_on_its_start_begins_afresh(db, given):
    ranks(db, **given)
    db.execute("delete().edges({_from == 'n0'})")
    plain = db.algo.page_rank(node_filter="x < 700", edge_filter="weight > 0.2", **given)
    assert list(ranks(db, **given).values()) == plain["rank"]


def test_each_set_of_parameters_has_its_own_ranks(db):
    variants = [{}, {"damping": 0.5}, {"direction": "in"}, {"weaken": 2}, {"source_ids": "n0"}, {"source_ids": "n1"}]
    variants += [{"weight": "weight"}, {"normalized": False}, {"loop_num": 2}, {"tolerance": 0.1}, {"damping": 0.6}]
    for given in variants * 2:
        plain = db.algo.page_rank(node_filter="x < 700", edge_filter="weight > 0.2", **given)
        assert list(ranks(db, **given).values()) == plain["rank"]


@pytest.mark.filterwarnings("ignore::uql.Warning")
def test_every_algorithm_takes_one():
    db = uql.connect()
    db.load_demo()
    nodes, edges = ".node_filter({_uuid != 9})", ".edge_filter({_uuid % 5 != 0})"
    db.execute(f'create().projection("p"){nodes}{edges}')

    def outcome(statement):
        try:
            return db.execute(f"{statement} as r return r").to_dict()
        except uql.Error as error:
            return error.message

    succeeded = 0
    for name in db.algorithms():
        call = f"algo({name}).params({db.describe(name).example})"
        expected = outcome(call + nodes + edges)
        assert outcome(call + '.stream({projection: "p"})') == expected, name
        succeeded += isinstance(expected, dict)
    assert succeeded > 0.9 * len(db.algorithms())


def test_further_filters_narrow_it(db):
    both = db.algo.degree(node_filter="x < 700 && x > 300", edge_filter="weight > 0.2 && weight < 0.7")
    assert list(db.algo.degree(projection="p", node_filter="x > 300", edge_filter="weight < 0.7")) == list(both)
    with pytest.raises(uql.UnknownNameError, match="left out"):
        ranks(db, ids=one(db, "find().nodes({x >= 700}) as n return n._id")[0])


def test_it_is_stored_with_the_values_of_its_parameters(db):
    given = {"ids": ["n0", "n1", 'n2"})'], "o": {"t": datetime(2020, 1, 2, 3, 4, 5, 6)}, "unused": 1}
    text = '{_id in $ids // a comment )\n && $o.t > "2020-01-01"}'
    db.execute(f'create().projection("two").node_filter({text}).projection("all").edge_filter(@default)', given)
    listed, graph = one(db, "show().projection()"), oracle(db)
    assert [(row["name"], row["node_filter"], row["edge_filter"], row["totalNodes"]) for row in listed] == [
        ("p", "{x < 700}", "{weight > 0.2}", len(graph)),
        ("two", text, None, 2),
        ("all", None, "@default", 120),
    ]
    assert listed[0]["totalEdges"] == graph.number_of_edges() and set(listed[1]["parameters"]) == {"ids", "o"}
    db.backup(db.path.with_name("copy"))
    db.execute('drop().projection("p")')
    db.close()
    with uql.connect(db.path) as again, uql.connect(db.path.with_name("copy")) as copy:
        assert (one(again, "show().projection()"), one(copy, "show().projection()")) == (listed[1:], listed)
        assert again.algo.degree(projection="two", parameters={"ids": []})["_id"] == ["n0", "n1"]


def test_a_filter_that_reads_the_clock_moves_with_it(db, monkeypatch):
    def total_at(year):
        monkeypatch.setattr(
            projections, "datetime", SimpleNamespace(now=lambda zone: datetime(year, 1, 1, tzinfo=zone))
        )
        return sum(db.algo.degree(projection="live", weight="weight")["degree"])

    db.execute('create().edge_property(@default, "until", datetime).projection("live").edge_filter({until > now()})')
    db.execute('update().edges({_uuid <= 5}).set({until: "2040-06-01"})')
    assert total_at(2040) > 0 == total_at(2041)


def test_it_follows_transactions_and_the_writes_of_its_own_statement(db):
    before = ranks(db)
    with pytest.raises(ZeroDivisionError), db.transaction():
        db.execute('delete().nodes({_id == "n0"}); create().projection("undone")')
        assert "n0" not in ranks(db)
        raise ZeroDivisionError
    assert ranks(db) == pytest.approx(before, abs=1e-7)
    assert [row["name"] for row in one(db, "show().projection()")] == ["p"]
    statement = 'insert().into(@default).nodes([{_id: "new", x: 1}]) as n algo(degree).params({projection: "p"}) as r'
    assert one(db, f"{statement} return count(r)") == [len(before) + 1]


def test_it_belongs_to_its_graphset_and_outlives_the_data(db):
    db.execute('create().graph("other"); truncate().graph("default")')
    assert ranks(db) == {}
    assert one(db.use("other"), "show().projection()") == []


def test_a_filter_that_no_longer_fits_says_so_until_it_does_again(db):
    before = ranks(db)
    db.execute('alter().node_property(@default.x).set({name: "y"})')
    with pytest.raises(uql.UnknownNameError, match=r'"p" no longer fits.*"x"') as caught:
        db.execute('algo(degree).params({projection: "p"})')
    assert caught.value.column == 34
    with pytest.warns(uql.Warning, match="no longer fits"):
        assert one(db, 'show().projection("p")')[0]["totalNodes"] is None
    db.execute('alter().node_property(@default.y).set({name: "x"})')
    assert ranks(db) == before


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (CREATE, "already exists"),
        ("create().projection()", "Write projection"),
        ('create().projection("")', "not allowed"),
        ('create().projection("q").node_filter({y > 1})', 'column 39.*"y"'),
        ('create().projection("q").node_filter({x > "a"})', "compare"),
        ('create().projection("q").node_filter({x > $k})', 'parameter "k"'),
        ('create().projection("q").edge_filter({@none})', "none"),
        ('create().projection("q").node_filter({x > 1} as n)', "alias"),
        ('create().projection("q").node_filter({x > 1}).node_filter({x > 2})', "twice"),
        ("create().node_filter({x > 1})", "follows"),
        ('drop().projection("pp")', 'no projection "pp"'),
        ('show().projection("q")', 'no projection "q"'),
        ('algo(degree).params({projection: "q"})', 'column 34.*no projection "q"'),
        ("algo(degree).params({projection: 3})", "takes text"),
    ],
)
def test_mistakes(db, statement, message):
    with pytest.raises(uql.Error, match=message):
        db.execute(statement)
    db.execute(f'try {CREATE}; try drop().projection("q")')
    assert len(one(db, "show().projection()")) == 1


def test_threads_that_ask_during_writes_get_the_ranks_of_one_snapshot(db):
    statement = """algo(page_rank).params({projection: "p"}) as kept with collect(kept.rank) as a
        algo(page_rank).params().node_filter({x < 700}).edge_filter({weight > 0.2}) as fresh
        with collect(fresh.rank) as b return a, b"""

    def ask(_):
        found = db.execute(statement).to_dict()
        assert found["a"][0] == pytest.approx(found["b"][0], abs=1e-7)

    chance = random.Random(0)
    with ThreadPoolExecutor(3) as pool:
        asked = pool.map(ask, range(30))
        for step in range(15):
            change(db, chance, step)
        list(asked)


def test_it_does_not_hold_on_to_an_old_snapshot(db):
    ranks(db, weight="weight")
    old = weakref.ref(db._session.graphset.graph)
    db.execute("delete().nodes()")
    gc.collect()
    assert old() is None
