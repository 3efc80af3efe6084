import json
import os
import socket
import subprocess
import sys

import psutil
import pytest
from distributed import Client, Status, versions

import uql
from benchmarks.local_cluster import local_cluster
from tests.cluster.support import last_row, random_edges, started, until
from uql_engine.cluster import attaching, crew
from uql_engine.runtime import Job, spread_ranges
from uql_repl.cli import main

TASK = 'algo(closeness_centrality).params().write({file: {filename: "c.csv"}})'


def test_the_test_cluster_listens_on_the_loopback_address_only(client):
    own = psutil.Process()
    sockets = [each for process in (own, *own.children(recursive=True)) for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_dask_is_not_even_imported_unless_asked_for():
    program = (
        f"import sys, uql; db = uql.connect(); db.execute({'exec task algo(degree).params().write()'!r}); db.close()"
    )
    subprocess.run([sys.executable, "-c", f"{program}; assert 'dask' not in sys.modules"], check=True)


@pytest.mark.parametrize("listens", [False, True], ids=["refused", "silent"])
def test_an_unreachable_cluster(tmp_path, monkeypatch, listens):
    monkeypatch.setattr(attaching, "CONNECT_SECONDS", 0.2)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listens:
            held.listen()
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(uql.ClusterError, match=f'"{address}" cannot be reached'):
            uql.connect(tmp_path / "g.uqldb", cluster=address)
    assert not (tmp_path / "g.uqldb").exists()


@pytest.mark.parametrize("target", ["", " ", 8786, True, ["a"], "nonsense://127.0.0.1:0"])
def test_what_is_no_address_starts_nothing(target):
    with pytest.raises(uql.ArgumentError, match="address"):
        uql.connect(cluster=target)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, attaching.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(uql.ClusterError, match=r"uql-graph\[cluster\]"):
        uql.connect(cluster="")


def test_another_version_of_a_package_or_of_the_engine(client, monkeypatch):
    real = versions._version_cached
    with monkeypatch.context() as patch:
        patch.setattr(versions, "_version_cached", lambda name: "0.1" if name == "polars" else real(name))
        with pytest.raises(
            uql.ClusterError, match=r"The worker tcp://.* has polars 2.*, and this process has polars 0.1"
        ):
            uql.connect(cluster=client)
    digest = crew.versions.engine_digest()
    here = os.getpid()
    monkeypatch.setattr(crew.versions, "engine_digest", lambda: digest if os.getpid() == here else "edited")
    with pytest.raises(uql.ClusterError, match="another version of uql"):
        uql.connect(cluster=client)


def test_the_command_line(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random_edges(30, 60).write_csv("e.csv")
    script = 'create().projection("web").from("e.csv"); algo(degree).params({projection: "web"}).stats() as s return s'
    options = ["--cluster", client.scheduler.address, "--format", "json"]
    assert main([*options, "e.csv", "-c", f"exec task {TASK}", "-c", script]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["s"][0]["total_degree"] == 120
    assert len((tmp_path / "c.csv").read_text().splitlines()) == 29


def test_a_given_client_stays_open_and_a_closed_one_fails_the_task(client, tmp_path):
    with Client(client.scheduler.address, set_as_default=False) as own:
        uql.connect(cluster=own).close()
        db = uql.connect(cluster=own, output_dir=tmp_path)
    with db:
        db.load_edges(random_edges(30, 60))
        row = last_row(db, started(db, TASK))
    assert row["status"] == "failed" and "closed or lost" in row["result"]["error"]
    assert not (tmp_path / "c.csv").exists()


def test_a_cluster_without_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(crew, "PATIENCE_SECONDS", 0.1)
    with local_cluster(0) as empty, uql.connect(cluster=empty.cluster, output_dir=tmp_path) as db:
        db.load_edges(random_edges(30, 60))
        assert "has no workers" in last_row(db, started(db, TASK))["result"]["error"]


def test_a_worker_that_stays_out_of_memory(db, client, monkeypatch):
    monkeypatch.setattr(crew, "PATIENCE_SECONDS", 0.1)
    db.load_edges(random_edges(30, 60))
    workers = client.cluster.scheduler.workers
    client.run(lambda dask_worker: setattr(dask_worker, "status", Status.paused), workers=[min(workers)])
    try:
        until(lambda: workers[min(workers)].status == Status.paused)
        assert "is out of memory" in last_row(db, started(db, TASK))["result"]["error"]
    finally:
        client.run(lambda dask_worker: setattr(dask_worker, "status", Status.running))


def test_a_failure_on_a_worker_is_named(db):
    with Job(cluster=db._cluster, spreads=True), pytest.raises(uql.ClusterError, match="ZeroDivisionError"):
        list(spread_ranges(lambda start, stop: 1 // start, [0, 1]))
