"""Algorithms that split by source give the same bits on a cluster as on one machine."""

import numpy as np
import polars as pl
import pytest
from distributed import get_task_stream

import uql
from tests.cluster.support import kill_a_worker, last_row, random_edges, started, task_count, task_row, until
from uql_engine.algorithms import _bfs, _reach
from uql_engine.algorithms.connectivity import _triangles
from uql_engine.algorithms.embeddings import _walks
from uql_engine.algorithms.similarity import _pairs

CALLS = [
    ("betweenness_centrality", "{}"),
    ("betweenness_centrality", '{weight: "weight", direction: "out", simple: true}'),
    ("betweenness_centrality", '{sample_size: 200, chosen: "0", constant: 1}'),
    ("edge_betweenness", "{}"),
    ("closeness_centrality", '{direction: "in"}'),
    ("closeness_centrality", '{weight: "weight"}'),
    ("harmonic_centrality", "{sample_size: 280}"),
    ("harmonic_centrality", '{sample_size: 280, weight: "weight"}'),
    ("graph_centrality", '{ids: ["1", "2", "3"]}'),
    ("apsp", "{}"),
    ("apsp", '{weight: "weight", direction: "out"}'),
    ("apsp", '{ids2: ["4", "5"]}'),
    ("khop_all", "{k_end: 2}"),
    ("khop_all", '{k_end: 2, node_property: "x", aggregate_opt: "var"}'),
    ("similarity", '{type: "jaccard", top_limit: 3, weight: "weight"}'),
    ("similarity", '{type: "overlap", ids2: ["1", "2"]}'),
    ("similarity", '{node_schema_property: ["x", "y"], top_limit: 3}'),
    ("similarity", '{type: "euclidean", node_schema_property: ["x", "y"], ids2: ["1", "2"]}'),
    ("topological_link_prediction", '{ids: ["1", "2"], ids2: ["3", "4"]}'),
    ("random_walk", '{walk_length: 5, weight: "weight"}'),
    ("random_walk_node2vec", "{walk_length: 5, p: 2, q: 0.5}"),
    ("triangle_counting", "{result_type: 1}"),
    ("triangle_counting", "{result_type: 2, type: 1}"),
    ("triangle_counting", "{result_type: 3}"),
    ("clustering_coefficient", "{}"),
]
SLOW = 'algo(betweenness_centrality).params({weight: "weight"}).write({db: {property: "%s"}})'


@pytest.fixture
def small(db, monkeypatch):
    """A small graph, cut into hundreds of ranges."""
    monkeypatch.setattr(_reach, "_MOST_STEPS", 3000)
    monkeypatch.setattr(_bfs, "_STEPS_PER_RANGE", 3000)
    monkeypatch.setattr(_pairs, "_BATCH_STEPS", 3000)
    monkeypatch.setattr(_walks, "_BATCH_STEPS", 200)
    monkeypatch.setattr(_triangles, "_STEPS_PER_RANGE", 100)
    x, y = np.random.default_rng(1).random((2, 300))
    db.load_nodes(pl.DataFrame({"id": range(300), "x": x, "y": y}))
    db.load_edges(random_edges(300, 900))
    return db


@pytest.mark.parametrize(("name", "parameters"), CALLS)
def test_the_same_bits_as_on_one_machine(small, tmp_path, name, parameters):
    statement = f"algo({name}).params({parameters})" + '.write({file: {filename: "%s.parquet"}})'
    here = small.execute(statement % "here").to_dict()["_task"][0]
    there = last_row(small, started(small, statement % "there"))
    assert there["status"] == "done", there
    assert there["result"] == here["result"] | {"files": ["there.parquet"]}  # and so no warning that it stayed here
    expected = pl.read_parquet(tmp_path / "here.parquet")
    assert len(expected) and pl.read_parquet(tmp_path / "there.parquet").equals(expected)


def test_members_of_neighbourhoods_and_filters(small, tmp_path):
    statement = 'algo(khop_all).params({k_end: 2}).node_filter({x > 0.2}).write({file: {filename_ids: "%s"}})'
    small.execute(statement % "here")
    assert "warnings" not in last_row(small, started(small, statement % "there"))["result"]
    assert (tmp_path / "there").read_text() == (tmp_path / "here").read_text() != ""


def test_each_worker_gets_the_graph_once_and_forgets_it(small, client):
    with get_task_stream(client) as stream:
        last_row(small, started(small, SLOW % "b"))
    workers = {kind: [each["worker"] for each in stream.data if kind in each["key"]] for kind in ("received", "called")}
    assert sorted(workers["received"]) == sorted(set(workers["called"])) == sorted(client.nthreads())
    assert len(workers["called"]) > 2
    until(lambda: not task_count(client))


def test_other_statements_stay_on_this_machine(small, client):
    with get_task_stream(client) as stream:
        small.execute(SLOW % "b")
        small.algo.closeness_centrality()
    assert not stream.data


def test_a_task_that_cannot_be_split_runs_here_and_says_so(small):
    @uql.algorithm(uql.Shape({"ones": float}))
    def ones(graph):
        return {"ones": np.ones(graph.node_count)}

    small.install_algorithm(ones)
    for name in ("louvain", "ones"):
        row = last_row(small, started(small, f'algo({name}).params().write({{db: {{property: "{name}"}}}})'))
        assert row["status"] == "done"
        assert "ran on this machine" in row["result"]["warnings"][0]
    assert small.execute("find().nodes() as n return sum(n.ones) as s").to_dict() == {"s": [300.0]}


def test_a_killed_worker_costs_time_but_not_the_answer(db, client):
    db.load_edges(random_edges(2500, 12_000))
    db.execute(SLOW % "here")
    before, number = set(client.nthreads()), started(db, SLOW % "there")
    until(lambda: (task_row(db, number)["progress"] or 0) > 0)
    kill_a_worker(client)
    assert task_row(db, number)["progress"] < 1
    assert last_row(db, number)["status"] == "done"
    assert before - set(client.nthreads())
    scores = db.execute("find().nodes() as n return n.here as here, n.there as there").to_polars()
    assert scores["here"].to_list() == scores["there"].to_list() and scores["here"].max() > 0


def test_stopping_frees_the_workers_and_writes_nothing(db, client):
    db.load_edges(random_edges(100_000, 400_000))
    number = started(db, SLOW % "b")
    until(lambda: any(client.processing().values()) and task_row(db, number)["progress"] is not None)
    db.execute(f"stop().task({number})")
    assert last_row(db, number)["status"] == "stopped"
    until(lambda: not task_count(client))
    until(lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()))
    with pytest.raises(uql.UnknownNameError):
        db.execute("find().nodes() as n return n.b")


def test_a_limit_ends_the_work_early(db, client, tmp_path):
    db.load_edges(random_edges(50_000, 200_000))
    row = last_row(db, started(db, 'algo(apsp).params({limit: 5}).write({file: {filename: "pairs.csv"}})'))
    assert row["status"] == "done"
    assert len((tmp_path / "pairs.csv").read_text().splitlines()) == 5
    until(lambda: not task_count(client))
