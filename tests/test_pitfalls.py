"""Inputs on which graph engines are known to go wrong, through the public API. The answers are worked by hand."""

import itertools
import json
import math
import warnings

import pytest

import uql

ALGORITHMS = uql.connect().algorithms()
ITERATIVE = [name for name in ALGORITHMS if "max_iterations" in uql.connect().describe(name).parameters]


def graph(edges, **columns):
    db = uql.connect()
    db.load_edges({"src": [edge[0] for edge in edges], "dst": [edge[1] for edge in edges], **columns})
    return db


def value(db, statement):
    return next(iter(db.execute(statement).to_dict().values()))


def test_counts_and_narrow_integers_do_not_wrap():
    db = graph(["AB", "BC"])
    db.execute('create().edge_property(@default, "n", int32); update().edges().set({n: 2000000000})')
    assert value(db, "find().edges() as e return count(e) - 5") == [-3]
    assert value(db, "algo(degree).params({ids: 'B'}) as d return d.degree - 5") == [-3]
    assert value(db, "find().edges() as e return sum(e.n)") == [4_000_000_000]
    assert value(db, "find().edges() as e return e.n + e.n") == [4_000_000_000] * 2
    with pytest.raises(uql.Error, match="overflow"):
        db.execute("find().edges() as e return sum(e.n * 4000000000)")


def test_ties_after_a_join_go_to_the_same_rows_each_run():
    joined = "algo(degree).params() as d find().nodes({_uuid == d._uuid}) as n return n._id order by d.degree limit 2"
    assert [value(graph(["AB", "BC", "CA"]), joined) for _ in range(10)] == [["A", "B"]] * 10


def test_sums_that_differ_by_rounding_are_tied_in_every_path_algorithm():
    db = graph(["AB", "BC", "AC"], w=[0.1, 0.2, 0.3])
    weighted = {"weight": "w", "direction": "out"}
    assert db.algo.betweenness_centrality(normalized=False, **weighted).get("B") == 0.5
    assert db.algo.edge_betweenness(normalized=False, **weighted)["centrality"] == [1.5, 1.5, 0.5]
    assert db.algo.sssp(ids="A", record_path=True, **weighted)["_id"].count("C") == 2
    assert len(db.algo.apsp(ids="A", ids2="C", record_path=True, **weighted)) == 2
    assert value(db, "ab().src(1).dest(3).depth(2).shortest(@default.w) as p return count(p)") == [2]


@pytest.mark.parametrize("name", ["page_rank", "louvain", "closeness_centrality", "betweenness_centrality", "apsp"])
@pytest.mark.parametrize("weight", [-1.0, math.nan, math.inf])
def test_a_bad_weight_is_named_with_its_edge(name, weight):
    with pytest.raises(uql.Error, match=r'"w".*edge 2 \(from "B" to "C"\)'):
        getattr(graph(["AB", "BC"], w=[1.0, weight]).algo, name)(weight="w")


def test_a_null_weight_leaves_the_edge_out_and_a_free_cycle_ends():
    db = graph(["AB", "BC", "CA", "CD"], w=[0.0, 0.0, 0.0, None])
    assert db.algo.sssp(ids="A", weight="w", direction="out", record_path=True)["_id"] == ["A", "B", "C"]


@pytest.mark.parametrize("name", ["louvain", "leiden", "lpa"])
def test_a_ring_gets_the_same_communities_with_any_threads(name):
    def communities(threads):
        with uql.connect(threads=threads) as db:
            db.load_edges([(node, (node + 1) % 12) for node in range(12)])
            return getattr(db.algo, name)().to_list()

    assert len(communities(1)) == 12
    assert communities(1) == communities(1) == communities(4)


def test_a_triangle_needs_no_undirected_copy():
    assert graph(["AB", "BC", "AC"]).algo.triangle_counting()["triangle_count"] == [1]


def like_the_demo(edges):
    """A graph of some of the demo's people, on which the algorithms' examples can run."""
    db = uql.connect()
    db.load_demo()
    people = list(dict.fromkeys(itertools.chain(["Ada"], *edges)))
    db.execute("delete().edges() delete().nodes({_id nin $people})", {"people": people})
    records = [{"_from": start, "_to": end, "weight": 1} for start, end in edges]
    db.execute("insert().into(@follow).edges($records)", {"records": records})
    return db


@pytest.mark.filterwarnings("ignore::uql.Warning")
@pytest.mark.parametrize("name", ALGORITHMS)
def test_loops_parallel_edges_and_a_lone_node_give_a_defined_result(name):
    names = ["Ada", "Ben", "Cy", "Dee", "Eli"]
    tangle = like_the_demo([(names[a], names[b]) for a, b in [(0, 1), (1, 2), (2, 0), (0, 0), (0, 1), (2, 3), (3, 4)]])
    json.dumps(tangle.execute(tangle.example(name)).to_dict(), allow_nan=False)
    lone = like_the_demo([])
    try:
        json.dumps(lone.execute(lone.example(name)).to_dict(), allow_nan=False)
    except uql.Error as error:
        assert "is not in the graph" in error.message or '"k"' in error.message


def test_k_above_the_node_count_and_a_path_to_itself():
    db = graph(["AB", "BC", "CA"])
    assert len(db.algo.k_core(k=9)) == len(db.algo.k_truss(k=9)) == len(db.algo.kcc(k=9)) == 0
    assert len(db.algo.celf(seedSetSize=9)) == 3
    (row,) = db.algo.shortest_path(ids="A", ids2="A")
    assert (row["totalCost"], row["ids"]) == (0, ["A"])


def cut_short(db, name):
    given = db.execute(f"return {db.describe(name).example or '{}'} as given")["given"][0]
    return given | {"max_iterations": 1}


@pytest.mark.parametrize("name", ITERATIVE)
@pytest.mark.parametrize(
    "way",
    [
        " as r return r",
        " as r return count(r)",
        ".stream() as r return r limit 1",
        ".stats() as s return s",
        ".write()",
        '.write({db: {property: "p"}})',
        '.write({file: {filename: "p.csv"}})',
    ],
)
def test_reaching_max_iterations_warns_however_the_algorithm_is_run(name, way, tmp_path):
    db = uql.connect(output_dir=tmp_path)
    db.load_demo()
    with pytest.warns(uql.Warning, match="max_iterations"):
        result = db.execute(f"algo({name}).params($given){way}", {"given": cut_short(db, name)})
    assert "max_iterations" in result.warnings[0]


def test_reaching_max_iterations_shows_in_a_table_a_script_and_a_background_task():
    db = graph(["AB", "BC"])
    run = "algo(page_rank).params({max_iterations: 1})"
    with pytest.warns(uql.Warning, match="max_iterations"):
        assert "max_iterations" in repr(db.algo.page_rank(max_iterations=1).top_k(1))
    with pytest.warns(uql.Warning, match="max_iterations"):
        db.execute(f"{run}.write(); return 1")
    with warnings.catch_warnings(action="ignore"):
        task = db.execute(f"exec task {run}.write()")["_task"][0]
        while task["status"] != "done":
            assert task["status"] in ("pending", "computing", "writing")
            task = db.execute("show().task($id)", {"id": task["id"]})["_task"][0]
    assert task["result"]["converged"] is False and "max_iterations" in str(task["result"])
