"""Algorithms on edge files that the workers partition agree with `load()` and a run on one machine."""

import os

import numpy as np
import polars as pl
import pytest
from distributed import get_task_stream
from polars.testing import assert_frame_equal

import uql
from tests.cluster.support import kill_a_worker, last_row, random_edges, started, task_count, task_row, until
from uql_engine.cluster import file_graph

CALLS = [
    ("degree", {}),
    ("degree", {"weight": "weight", "normalized": True, "ids": ["3", "4"]}),
    ("sssp", {"ids": "3"}),
    ("traverse", {"ids": "3"}),
    ("sssp", {"ids": "3", "weight": ["weight", "extra"], "direction": "in"}),
    ("lpa", {"loop_num": 3, "weight": "weight", "k": 2, "direction": "in"}),
    ("lpa", {"loop_num": 2, "node_label_property": "_id"}),
    ("page_rank", {"loop_num": 3, "order": "desc", "limit": 20}),
    ("page_rank", {"weight": "extra", "direction": "both", "source_ids": "3", "tolerance": 0.01, "weaken": 2}),
    ("connected_component", {"calc_modularity": True, "weight": "weight"}),
    ("degree", {"direction": "out", "split": True}),
    ("traverse", {"ids": "3", "direction": "out"}),
]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """Workers without a memory limit count as having 4 GB: this gives pieces of 250 rows, and parts of 400 arcs."""
    monkeypatch.setattr(file_graph, "_BYTES_PER_PIECE_ROW", 4 * 10**9 // 250)
    monkeypatch.setattr(file_graph, "_BYTES_PER_PART_ARC", 4 * 10**9 // 400)


def sparse_edges():
    """Several components, ids that are not consecutive, and weights that are sometimes 0 or null."""
    edges = pl.concat(
        [random_edges(300, 500), random_edges(40, 25, seed=1).with_columns(pl.col("src", "dst") * 7 + 999)]
    )
    row = pl.int_range(pl.len())
    return edges.with_columns(
        weight=pl.when(row % 11 == 0).then(0.0).when(row % 13 > 0).then("weight"), extra=row % 5, note=pl.lit("unused")
    ).sample(fraction=1, shuffle=True, seed=0)


def project(db, pattern, options=None):
    db.execute('create().projection("web").from($files, $options)', {"files": str(pattern), "options": options or {}})
    db.load_edges(pattern, **(options or {}))


def assert_agrees(db, name, parameters):
    here, there = getattr(db.algo, name)(**parameters), getattr(db.algo, name)(projection="web", **parameters)
    is_exact = name != "page_rank" or "weight" not in parameters  # out-weights are summed part by part
    assert_frame_equal(there.to_polars(), here.to_polars(), check_exact=is_exact, rel_tol=1e-12, abs_tol=0)
    rounded = {key: pytest.approx(value, rel=1e-12) for key, value in here.stats.items() if isinstance(value, float)}
    assert len(here) and there.stats == here.stats | rounded
    assert (there.direction, there.weight) == (here.direction, here.weight)


def write_parts(edges, folder):
    edges[:300].write_parquet(folder / "part1.parquet")
    edges[300:].write_parquet(folder / "part2.parquet")
    return folder / "part*.parquet"


@pytest.fixture
def web(db, tmp_path):
    project(db, write_parts(sparse_edges(), tmp_path))
    return db


def test_every_algorithm_agrees_with_one_machine(web):
    for name, parameters in CALLS:
        assert_agrees(web, name, parameters)


def test_undirected_edges(db, tmp_path):
    project(
        db,
        write_parts(sparse_edges().rename({"src": "b", "dst": "a"}), tmp_path),
        {"directed": False, "src": "a", "dst": "b"},
    )
    for name, parameters in CALLS[-5:]:
        assert_agrees(db, name, parameters)


def test_text_ids_in_files_of_different_kinds(db, tmp_path):
    """The first file's ids are all integers, the second has no header, and the last lacks the weights."""
    edges = sparse_edges().drop("extra", "note")
    edges[:200].write_csv(tmp_path / "e1.csv")
    edges[200:400].write_csv(tmp_path / "e2.csv", include_header=False)
    edges[400:].select(pl.format("0{}", "src").alias("src"), "dst").write_parquet(tmp_path / "e3.parquet")
    project(db, tmp_path / "e?.*")
    for name, parameters in (CALLS[1], CALLS[3], ("lpa", {"loop_num": 2}), ("connected_component", {"mode": 2})):
        assert_agrees(db, name, parameters)


def test_a_long_path_takes_few_rounds(db, client, tmp_path):
    pl.DataFrame({"src": range(700), "dst": range(1, 701)}).write_parquet(tmp_path / "path.parquet")
    project(db, tmp_path / "path.parquet")
    with get_task_stream(client) as stream:
        assert db.algo.sssp(projection="web", ids="0").get("700") == 700
    assert len(stream.data) < 100


def test_a_result_knows_the_nodes_of_the_files(db, tmp_path):
    (tmp_path / "e.csv").write_text("src,dst\na,b\nc,d\n")
    db.execute('create().projection("web").from($f)', {"f": os.fspath(tmp_path / "e.csv")})
    costs = db.algo.sssp(projection="web", ids="a")
    assert (costs.get("b"), costs.top_k(1).get("c")) == (1, None)
    assert "2 nodes" in repr(costs.plot())


def test_a_task_writes_files_and_survives_a_killed_worker(web, client, tmp_path):
    statement = 'algo(page_rank).params({loop_num: 25%s}).write({file: {filename: "%s"}})'
    web.execute(statement % ("", "here.csv"))
    web.algo.page_rank(projection="web", loop_num=1)
    before, number = set(client.nthreads()), started(web, statement % (', projection: "web"', "there.csv"))
    until(lambda: task_row(web, number)["progress"])
    kill_a_worker(client)
    assert task_row(web, number)["status"] == "computing"
    assert last_row(web, number)["result"] == {"iterations": 25, "converged": False, "files": ["there.csv"]}
    assert before - set(client.nthreads())
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()


def test_a_worker_is_killed_while_the_edges_are_partitioned(web, client):
    before, killed = set(client.nthreads()), []

    def kill_once(progress):
        if progress.stage == "building partitions" and not killed:
            killed.append(kill_a_worker(client))

    web.on_progress = kill_once
    assert_agrees(web, "degree", {"weight": "weight"})
    assert killed and before - set(client.nthreads())


def test_stopping_leaves_the_projection_usable(web):
    number = started(web, 'algo(page_rank).params({projection: "web", loop_num: 100000}).write()')
    until(lambda: task_row(web, number)["progress"])
    web.execute(f"stop().task({number})")
    assert last_row(web, number)["status"] == "stopped"
    assert_agrees(web, "page_rank", {"loop_num": 2})


def test_partitions_are_shared_out_kept_and_dropped(web, client):
    web.execute('algo(degree).params({projection: "web"}).write()')
    until(lambda: sum(map(len, client.has_what().values())) == 4)
    assert [len(keys) for keys in client.has_what().values()] == [2, 2]
    with get_task_stream(client) as stream:
        web.execute('algo(degree).params({projection: "web"}).write()')
    assert not any("getitem" in str(task["key"]) for task in stream.data)
    (row,) = web.execute('show().projection("web")').to_dict()["_projection"]
    assert (row["totalEdges"], row["totalNodes"]) == (525, len(web.algo.degree()))
    web.execute('drop().projection("web")')
    until(lambda: not task_count(client))


def test_changed_files_are_read_again(web, tmp_path):
    assert web.algo.degree(projection="web").stats["total_degree"] == 1050
    (tmp_path / "part1.parquet").unlink()
    assert web.algo.degree(projection="web").stats["total_degree"] == 450
    (tmp_path / "part2.parquet").unlink()
    with pytest.raises(uql.FileError, match="No file matches"):
        web.algo.degree(projection="web")


def test_a_stored_projection_keeps_its_folder_and_obeys_later_connections(client, tmp_path, monkeypatch):
    (folder := tmp_path / "odd [name]").mkdir()
    write_parts(sparse_edges(), folder)
    monkeypatch.chdir(folder)
    with uql.connect(tmp_path / "g.uqldb", cluster=client) as db:
        db.execute('create().projection("web").from(["part1.parquet", "*2.parquet"])')
    monkeypatch.chdir(tmp_path)
    with uql.connect("g.uqldb", cluster=client) as db:
        kept = db.algo.degree(projection="web")
        with pytest.raises(uql.FileError, match="was read by this connection"):
            db.execute('algo(degree).params({projection: "web"}).write({file: {filename: "odd [name]/part1.parquet"}})')
    assert kept.stats["total_degree"] == 1050
    until(lambda: not task_count(client))
    for options, message in (({}, "needs a cluster"), ({"cluster": client, "files": False}, "files=False")):
        with uql.connect("g.uqldb", **options) as db:
            for statement in (
                'algo(degree).params({projection: "web"}) as d return d',
                'create().projection("b").from("*")',
            ):
                with pytest.raises(uql.Error, match=message):
                    db.execute(statement)


def test_what_cannot_run_is_refused_with_a_list_of_what_can(web):
    @uql.algorithm(uql.Shape({"ones": float}))
    def ones(graph):
        return {"ones": np.ones(graph.node_count)}

    web.install_algorithm(ones)
    for name, parameters in (
        ("louvain", {}),
        ("ones", {}),
        ("lpa", {}),
        ("lpa", {"loop_num": 2, "node_label_property": "team"}),
        ("connected_component", {"cc_type": 2}),
        ("traverse", {"ids": "3", "traverse_type": "dfs"}),
        ("sssp", {"ids": "3", "record_path": True}),
        ("degree", {"time_property": "extra"}),
    ):
        with pytest.raises(uql.ArgumentError, match=rf"{name}.* cannot run .*degree, page_rank, .*BFS.*sssp.*lpa"):
            getattr(web.algo, name)(projection="web", **parameters)


def test_mistakes_in_statements(web, tmp_path):
    run, files = 'algo(degree).params({projection: "web"})', {"f": str(tmp_path / "part1.parquet")}
    for statement, message in (
        (run + '.write({db: {property: "d"}})', "Write the results to a file"),
        (run + ".edge_filter({extra > 1}) as d return d", "cannot be narrowed"),
        ('algo(sssp).params({projection: "web", ids: "x"}) as d return d', '"x" in "ids" is not in the graph'),
        ('algo(degree).params({projection: "web", weight: "wieght"}) as d return d', 'Did you mean "weight"'),
        ('algo(degree).params({projection: "web", weight: "note"}) as d return d', "not numeric"),
        ('create().projection("b").from("absent.parquet")', "does not exist"),
        ('create().projection("b").from("absent/*.parquet")', "No file matches"),
        ('create().projection("b").from()', "Write from"),
        ('create().projection("b").from($f, {dedup: "sum"})', 'no option "dedup"'),
        ('create().projection("b").from($f).node_filter({_uuid > 1})', "either filters or files"),
    ):
        with pytest.raises(uql.Error, match=message):
            web.execute(statement, files)


@pytest.mark.parametrize(
    ("content", "algorithm", "message"),
    [
        ("src,dst,w\na,b,1\nb,c,-2\n", "page_rank", r'negative \(-2\) on the edge from "b" to "c" in .*e.csv'),
        ("src,dst,w\na,b,1\nb,c,-2\n", "sssp", r'from "b" to "c" in .*e.csv is negative'),
        ("src,dst,w\na,b,1e200\n", "page_rank", "between 1e-50 and 1e"),
        ("src,dst,w\na,b,1\nb,,2\n", "page_rank", "line 3: .* has no end"),
        ("src,dst,w,type\na,b,1,Undirected\nb,c,2,Directed\n", "page_rank", "add directed"),
        ("src,dst,w\n", "page_rank", "no edges"),
        ("src,dst,w\n" + "a,b,1\n" * 3000, "page_rank", "too large for a worker"),
    ],
    ids=lambda value: value[-12:],
)
def test_bad_data(db, tmp_path, content, algorithm, message):
    (tmp_path / "e.csv").write_text(content)
    db.execute('create().projection("web").from($f)', {"f": os.fspath(tmp_path / "e.csv")})
    with pytest.raises(uql.Error, match=message):
        getattr(db.algo, algorithm)(projection="web", weight="w", ids="a")


def test_a_broken_parquet_file_and_skipped_rows(db, tmp_path):
    (tmp_path / "e.parquet").write_text("not Parquet")
    db.execute('create().projection("web").from($f, {on_error: "skip"})', {"f": os.fspath(tmp_path / "e.parquet")})
    with pytest.raises(uql.FileError, match="cannot be read as Parquet"):
        db.algo.degree(projection="web")
    pl.DataFrame({"src": [1, None], "dst": [2, 3]}).write_parquet(tmp_path / "e.parquet")
    with pytest.warns(uql.Warning, match="Skipped 1 bad row"):
        assert db.algo.degree(projection="web").to_polars()["_id"].to_list() == ["1", "2"]
