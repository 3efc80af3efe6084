"""Whole processes, imports included: from an edge list on disk to the ten nodes of highest PageRank."""

import compileall
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks.graphs import generate, nodes_for
from benchmarks.harness import best_time, print_header, print_row, seconds
from benchmarks.loading import write_files
from uql_grammar.tables import write_tables

PACKAGES = ("uql", "uql_engine", "uql_grammar", "uql_repl")
PYTHON = """
import sys, uql
db = uql.connect(threads=int(sys.argv[2]))
db.load_edges(sys.argv[1])
print(*db.algo.page_rank().top_k(10)["_id"])
"""
STATEMENT = 'algo(page_rank).params({order: "desc", limit: 10}) as r return r._id'
NETWORKIT = """
import sys, networkit as nk
graph = nk.graphio.EdgeListReader(" ", 0, directed=True).read(sys.argv[1])
ranks = nk.centrality.PageRank(graph, 0.85, 1e-8, False, nk.centrality.SinkHandling.DistributeSinks)
ranks.norm = nk.centrality.Norm.L1_NORM
print(*(node for node, _ in ranks.run().ranking()[:10]))
"""
NETWORKX = """
import sys, networkx as nx
graph = nx.read_edgelist(sys.argv[1], create_using=nx.DiGraph)
ranks = nx.pagerank(graph, tol=1e-8 / len(graph))
print(*sorted(ranks, key=ranks.get, reverse=True)[:10])
"""
JOBS = {"small": (2_500, 15, "NetworkX", NETWORKX), "large": (10_000_000, 3, "NetworKit", NETWORKIT)}


def run(options):
    jobs = [job for name, job in JOBS.items() if not options.only or name in options.only]
    if jobs:
        print_header("Edges", "Interface", "First run", "uql", "Peer", "Its time", "Ratio", "Answers")
    return all([_compare(*job, options) for job in jobs])  # noqa: C419


def _compare(edge_count, turn_count, peer, peer_program, options):
    graph = generate("communities", max(nodes_for("communities", edge_count * options.scale), 100), options.seed)
    threads, agreed = str(options.threads), True
    with tempfile.TemporaryDirectory() as folder:
        edges = write_files(graph, Path(folder, "graph"), text_ids=False).edges
        commands = {
            "Python": ["-c", PYTHON, edges, threads],
            "command line": ["-m", "uql_repl", edges, "--format", "csv", "--threads", threads, "-c", STATEMENT],
        }
        installed, runs = _install(Path(folder, "installed")), defaultdict(list)
        for turn in range(turn_count):  # in turns, so that all meet the same noise
            runs[peer].append(_time(["-c", peer_program, edges], os.environ))
            for interface, command in commands.items():
                fresh = shutil.copytree(installed, Path(folder, f"{interface} {turn}"))
                environment = os.environ | {"PYTHONPATH": str(fresh), "PYTHONSAFEPATH": "1"}
                for which in ("first", "later"):
                    runs[interface, which].append(_time(command, environment))
    theirs, expected = min(runs[peer])
    for interface in commands:
        (first, _), (ours, found) = min(runs[interface, "first"]), min(runs[interface, "later"])
        agreed &= (same := found[-10:] == expected)
        times = seconds(first), seconds(ours), peer, seconds(theirs), f"{theirs / ours:.2f}"
        print_row(f"{len(graph.sources):,}", interface, *times, "agree" if same else "DIFFER")
    return agreed


def _install(folder):
    """Copy the packages as pip leaves them: with bytecode and the parser's tables, but with no compiled kernels."""
    for name in PACKAGES:
        source = importlib.util.find_spec(name).submodule_search_locations[0]
        shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    write_tables(folder / "uql_grammar")
    compileall.compile_dir(folder, quiet=1)
    return folder


def _time(arguments, environment):
    command = partial(subprocess.run, [sys.executable, *arguments], env=environment, capture_output=True, check=True)
    time, done = best_time(lambda: command, most_runs=1)
    return time, done.stdout.split()
