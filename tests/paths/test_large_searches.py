"""Searches whose full answer is far too large to list. They end only if a limit or a count reaches the search."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest

import uql


@pytest.fixture(scope="module")
def clique():
    db = uql.connect()
    db.load_edges(pl.DataFrame(list(combinations(range(30), 2)), schema=["src", "dst"], orient="row"))
    db.execute('insert().into(@default).nodes({_id: "alone"})')
    return db


@pytest.mark.parametrize(
    "query",
    [
        "n().e()[:12].n() as p limit 5 return p",
        "n().e()[12].n().limit(5) as p return p",
        "n().e()[12].n().no_circle() as p return p limit 5",
        "n().e()[:12].n() as p where length(p) > 10 return p limit 5",
        "uncollect [1, 2] as u n(u).e()[:12].n() as p return p limit 5",
        "ab().src(1).dest(2).depth(12).limit(5) as p return p",
        "ab().src(1).dest(2).depth(:12) as p return p limit 5",
        "autonet().src([1, 2]).dest([3, 4]).depth(10:12) as p return p limit 5",
        "find().nodes().limit(5) as a call { with a n(a).e()[12].n() as q return q as p limit 1 } return p",
        "n().e()[:12].n(as p) return distinct p limit 5",
    ],
)
def test_a_limit_stops_the_search(clique, query):
    assert len(clique.execute(query)["p"]) == 5


def test_an_unreachable_end_is_not_searched_for(clique):
    assert len(clique.execute('ab().src(1).dest({_id == "alone"}).depth(:12) as p return p')["p"]) == 0
    assert len(clique.execute('n().e()[:12].n({_id == "alone"}) as p return p')["p"]) == 0


def test_paths_through_a_hub_are_counted_without_listing():
    db, leaves = uql.connect(), 200_000
    db.load_edges(pl.DataFrame({"src": np.zeros(leaves, np.int64), "dst": np.arange(1, leaves + 1)}))
    for query in ("n().e().n().e().n() as p", "n().e()[2].n() as p"):
        assert db.execute(f"{query} return count(p) as k").to_dict() == {"k": [leaves * (leaves - 1)]}


def test_tied_shortest_paths_are_listed_only_as_far_as_the_limit():
    db = uql.connect()
    db.load_edges(pl.DataFrame({"src": np.repeat(np.arange(70), 2), "dst": np.repeat(np.arange(1, 71), 2), "w": 1}))
    for shortest in ("shortest()", "shortest(@default.w)"):
        query = (
            f'ab().src({{_id == "0"}}).dest({{_id == "70"}}).depth(80).{shortest}.limit(3) as p return length(p) as k'
        )
        assert db.execute(query).to_dict() == {"k": [70, 70, 70]}


def test_searches_on_a_larger_graph_agree_with_networkx():
    random = np.random.default_rng(5)
    edges = pl.DataFrame({"src": random.integers(0, 4000, 30_000), "dst": random.integers(0, 4000, 30_000)})
    edges = edges.unique(maintain_order=True).with_columns(w=pl.int_range(pl.len()) % 7 + 1)
    oracle, db = nx.DiGraph(), uql.connect()
    oracle.add_weighted_edges_from(edges.iter_rows())
    db.load_edges(edges)
    query = "find().nodes() as a khop().src(a).depth(:2).direction(right) as b group by a return a._id, count(b)"
    for node, count in db.execute(query).to_polars().iter_rows():
        assert count == len(nx.single_source_shortest_path_length(oracle, int(node), 2)) - 1
    search = "uncollect $ends as b ab().src({_id == 1}).dest({_id == b}).depth(30).direction(right)"
    for shortest, weight in (("shortest()", None), ("shortest(@default.w)", "weight")):
        paths = db.execute(f"{search}.{shortest} as p return p", {"ends": range(2, 30)})["p"]
        wanted = [path for end in range(2, 30) for path in nx.all_shortest_paths(oracle, 1, end, weight)]
        assert sorted([int(node["_id"]) for node in path["nodes"]] for path in paths) == sorted(wanted)
    walks = sum(oracle.in_degree(node) * oracle.out_degree(node) for node in oracle) - nx.number_of_selfloops(oracle)
    assert db.execute("n().re().n().re().n() as p return count(p) as k").to_dict() == {"k": [walks]}


def test_an_insert_does_not_rebuild_the_adjacency(clique):
    db = uql.connect()
    db.load_edges(clique.edges().to_polars().select("_from", "_to"))
    near = 'n({_id == "3"}).e().n(as b) return count(b._id) as k'
    assert db.execute(near).to_dict() == {"k": [29]}
    built = db._session.graphset.graph.neighbors.base
    db.execute('insert().into(@default).edges({_from: "3", _to: "4"})')
    assert db.execute(near).to_dict() == {"k": [30]}
    assert db._session.graphset.graph.neighbors.base is built
    assert db.edge_count == math.comb(30, 2) + 1
