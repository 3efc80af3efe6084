"""A cluster of one-thread workers on this machine: what a second worker gains, and a graph that no worker can hold."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import uql
from benchmarks.graphs import generate
from benchmarks.harness import best_time, print_header, print_row, seconds
from benchmarks.local_cluster import local_cluster

BETWEENNESS = 'algo(betweenness_centrality).params({%s}).write({file: {filename: "scores.parquet"}})'
PAGE_RANK = 'algo(page_rank).params({projection: "web"%s}).write({file: {filename: "%s"}})'
WORKERS, WORKER_MEMORY = 2, 800_000_000
NODES, EDGES, EDGES_PER_FILE = 2_000_000, 120_000_000, 5_000_000
TIMED_ROUNDS = 10


def run(options):
    cases = {"betweenness": _betweenness, "page_rank": _page_rank}
    agreed = []
    for name in (name for name in cases if name in (options.only or cases)):
        with tempfile.TemporaryDirectory() as folder:
            agreed.append(cases[name](options, Path(folder)))
    return all(agreed)


def _task(db, statement):
    number = db.execute(f"exec task {statement}").to_dict()["_task"][0]["id"]
    db.wait(number)
    row = db.execute(f"show().task({number})").to_dict()["_task"][0]
    if row["status"] != "done":
        raise RuntimeError(row["result"]["error"])
    return row


def _betweenness(options, folder):
    graph = generate("communities", int(12_000 * options.scale), options.seed)
    edges = pl.DataFrame({"src": graph.sources, "dst": graph.targets})

    def timed(**where):
        with uql.connect(output_dir=folder, **where) as db:
            db.load_edges(edges)
            _task(db, BETWEENNESS % f"sample_size: {graph.node_count // 20}")  # loads the kernels everywhere
            took, _ = best_time(lambda: lambda: _task(db, BETWEENNESS % ""), budget=15, most_runs=2)
        return took, pl.read_parquet(folder / "scores.parquet")

    results = {"no cluster, one thread": timed(threads=1)}
    for count, name in ((1, "one worker"), (2, "two workers")):
        with local_cluster(count) as client:
            results[name] = timed(cluster=client)
    print(f"\nExact betweenness on {graph.node_count:,} nodes and {len(edges):,} edges\n")
    print_header("Where", "Time", "Speed against one worker", "Same bits as without a cluster")
    same = {name: scores.equals(results["no cluster, one thread"][1]) for name, (_, scores) in results.items()}
    for name, (took, _) in results.items():
        print_row(name, seconds(took), f"{results['one worker'][0] / took:.2f}x", "yes" if same[name] else "NO")
    return all(same.values())


def _page_rank(options, folder):
    node_count, edge_count = int(NODES * options.scale), int(EDGES * options.scale)
    _write_edges(folder, node_count, edge_count, options.seed)
    # The client gets a process of its own, so that its memory can be told from the scheduler's.
    with (
        local_cluster(WORKERS, WORKER_MEMORY) as client,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        workers = client.nthreads().keys()
        process_ids = [pool.submit(_process_id).result(), *client.run(_process_id).values()]
        running = pool.submit(_as_client, client.scheduler.address, folder)
        client_peak, *worker_peaks = _peak_memory(process_ids, running)
        first, rounds, round_seconds, round_bytes = running.result()
        survived = client.nthreads().keys() == workers
    error = _error_of_ranks(folder, node_count)
    print(f"\nPageRank on {node_count:,} nodes and {edge_count:,} edges in files, on {WORKERS} workers\n")
    print_header("Measure", "Value")
    print_row("the edges, as two 32-bit numbers each", _megabytes(8 * edge_count))
    print_row("a worker's memory limit", _megabytes(WORKER_MEMORY))
    print_row("a worker's peak memory", _megabytes(max(worker_peaks)))
    print_row("the client's peak memory", _megabytes(client_peak))
    print_row(f"first run: reading, partitioning, {rounds} rounds and writing", seconds(first))
    print_row("time per round", seconds(round_seconds))
    print_row("bytes sent per round, by all processes", _megabytes(round_bytes))
    print_row("change in one more round, by NumPy from the files", f"{error:.1e}")
    print_row("workers lost", "none" if survived else "SOME")
    return error < 1e-7


def _write_edges(folder, node_count, edge_count, seed):
    """Random edges, with a long tail of in-degrees. Ids run from 0 without gaps, as long as edges are plenty."""
    random = np.random.default_rng(seed)
    places = random.permutation(node_count)
    for start in range(0, edge_count, EDGES_PER_FILE):
        count = min(EDGES_PER_FILE, edge_count - start)
        targets = places[(node_count * random.random(count) ** 3).astype(np.int64)]
        edges = pl.DataFrame({"src": random.integers(0, node_count, count), "dst": targets})
        edges.write_parquet(folder / f"edges-{start:012}.parquet")


def _process_id():
    return psutil.Process().pid


def _as_client(address, folder):
    """Return the first run's time and rounds, and the time and the bytes of one round."""

    def measured(parameters, file):
        started, sent = time.perf_counter(), psutil.net_io_counters().bytes_sent
        row = _task(db, PAGE_RANK % (parameters, file))
        return np.array([time.perf_counter() - started, psutil.net_io_counters().bytes_sent - sent]), row

    with uql.connect(cluster=address, output_dir=folder) as db:
        db.execute('create().projection("web").from($files)', {"files": str(folder / "edges-*.parquet")})
        (first, _), row = measured("", "ranks.parquet")
        few, many = (measured(f", loop_num: {count}", "timed.parquet")[0] for count in (1, 1 + TIMED_ROUNDS))
    return first, row["result"]["iterations"], *(many - few) / TIMED_ROUNDS


def _peak_memory(process_ids, running):
    processes, peaks = [psutil.Process(each) for each in process_ids], np.zeros(len(process_ids))
    while not wait([running], 0.02).done:
        peaks = np.maximum(peaks, [each.memory_info().rss if each.is_running() else 0 for each in processes])
    return peaks


def _error_of_ranks(folder, node_count):
    """Right ranks are those that another round leaves as they are."""
    found, ranks = pl.read_parquet(folder / "ranks.parquet"), np.zeros(node_count)
    ranks[found["_id"].cast(pl.Int64).to_numpy()] = found["rank"].to_numpy()
    files = sorted(folder.glob("edges-*.parquet"))
    out_degrees = sum(
        np.bincount(pl.read_parquet(file, columns=["src"])["src"], minlength=node_count) for file in files
    )
    shares, received = 0.85 * ranks / np.maximum(out_degrees, 1), np.zeros(node_count)
    for edges in map(pl.read_parquet, files):
        received += np.bincount(edges["dst"], shares[edges["src"].to_numpy()], node_count)
    return np.abs(received + (1 - received.sum()) / node_count - ranks).sum()


def _megabytes(count):
    return f"{count / 1e6:,.0f} MB"
