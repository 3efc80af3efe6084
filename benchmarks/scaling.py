"""How time and memory grow with the graph."""

import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import uql
from benchmarks.graphs import communities, nodes_for
from benchmarks.harness import best_time, print_header, print_row, seconds

BYTES_PER_EDGE = 12  # the least that a round reads: a column number, and the score there


def run(options):
    stages = "Load", "First PageRank", "Components", "Louvain"
    print_header("Edges", *stages, "Peak memory", "PageRank, an edge and round", "Share of memory bandwidth")
    bandwidth, sound = _bandwidth(options.threads), True
    for edge_count in (10**6, 10**7, 10**8):  # the first only compiles the kernels
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "edges.csv")
            written = _write(path, nodes_for("communities", edge_count * options.scale), options.seed)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                edges, times, peak, per_edge, modularity = fresh.submit(_analyse, path, options.threads).result()
        sound &= edges == written and modularity > 0.75  # four edges in five are planted inside a community
        if edge_count > 10**6:
            rates = f"{per_edge * 1e9:.2f} ns", f"{BYTES_PER_EDGE / per_edge / bandwidth:.0%}"
            print_row(f"{edges:,}", *map(seconds, times), f"{peak / 1e9:.1f} GB", *rates)
    print(f"\nThe threads read memory at {bandwidth / 1e9:.1f} GB/s.\n")
    return sound


def _write(path, node_count, seed):
    """Shuffled numbers, with the few loops and repeated pairs left in."""
    random = np.random.default_rng(seed)
    names = random.permutation(node_count).astype(np.int32)
    sources, targets = (names[side] for side in communities(node_count, random))
    pl.DataFrame({"src": sources, "dst": targets}).write_csv(path)
    return len(sources)


def _analyse(path, threads):
    db, times = uql.connect(threads=threads), []

    def timed(job, *arguments):
        started = time.perf_counter()
        result = job(*arguments)
        times.append(time.perf_counter() - started)
        return result

    timed(db.load_edges, path)
    *_, communities_found = (timed(job) for job in (db.algo.page_rank, db.algo.connected_component, db.algo.louvain))
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    rounds = timed(db.algo.page_rank).stats["iterations"]
    per_edge = times.pop() / rounds / db.edge_count
    return db.edge_count, times, peak, per_edge, communities_found.stats["modularity"]


def _bandwidth(threads):
    parts = [np.ones(2**26, np.int64) for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        least, _ = best_time(lambda: lambda: list(pool.map(np.max, parts)))
    return sum(part.nbytes for part in parts) / least
