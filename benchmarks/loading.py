"""From an edge list on disk to a graph that is ready to query, beside the readers of the peers."""

import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.graphs import EDGES_PER_NODE, generate
from benchmarks.harness import best_time, print_header, print_row, seconds

NODES = 1_000_000
CASES = ("integer_ids", "text_ids")


class Files(NamedTuple):
    """Only Ladybug is given `nodes`, since it cannot create them from edges."""

    edges: Path
    nodes: Path
    text_ids: bool


def run(options):
    """Print a row for each kind of id. Return whether all readers found the same edges and highest degree."""
    cases = [case for case in CASES if not options.only or case in options.only]
    if not cases:
        return True
    print_header("Load", "Edges", "uql", "NetworKit", "igraph", "Ladybug", "Ratio", "Time for 10x the rows", "Answers")
    nodes = max(int(NODES * options.scale), 100 * EDGES_PER_NODE)
    graphs = [generate(options.shapes[0], count, options.seed) for count in (nodes, nodes // 10)]
    with tempfile.TemporaryDirectory() as folder:
        return all([_compare(case, graphs, Path(folder), options.threads) for case in cases])  # noqa: C419


def _compare(case, graphs, folder, threads):
    whole, tenth = (write_files(graph, folder / f"{case}-{at}", case == "text_ids") for at, graph in enumerate(graphs))
    load_uql(whole, threads)  # compiles or loads the kernels
    ours, summary = best_time(lambda: partial(load_uql, whole, threads), budget=4)
    ours_on_tenth, _ = best_time(lambda: partial(load_uql, tenth, threads))
    peers = [best_time(lambda load=load: partial(load, whole, threads)) for load in PEERS.values()]
    expected = len(graphs[0].sources), np.bincount(graphs[0].sources).max()
    answers = {"uql": summary, **{name: peer[1] for name, peer in zip(PEERS, peers, strict=True)}}
    wrong = [name for name, answer in answers.items() if answer() != expected]
    times = [peer[0] for peer in peers]
    ratios = f"{min(times) / ours:.1f}", f"{ours / ours_on_tenth:.1f}x"
    verdict = f"WRONG: {', '.join(wrong)}" if wrong else "agree"
    print_row(case, f"{expected[0]:,}", *map(seconds, (ours, *times)), *ratios, verdict)
    return not wrong


def write_files(graph, stem, text_ids):
    def ids(numbers):
        return "user" + pl.Series(numbers).cast(pl.String) if text_ids else pl.Series(numbers)

    files = Files(stem.with_suffix(".edges.csv"), stem.with_suffix(".nodes.csv"), text_ids)
    edges = pl.DataFrame({"src": ids(graph.sources), "dst": ids(graph.targets)})
    edges.write_csv(files.edges, include_header=False, separator=" ")
    ids(np.arange(graph.node_count)).to_frame().write_csv(files.nodes, include_header=False)
    return files


# Each loader returns a function, not timed, that gives the number of edges and the highest out-degree.


def load_uql(files, threads):
    """Adjacency is built on first use, so the time includes a first search."""
    import uql

    db = uql.connect(threads=threads)
    db.load_edges(files.edges)
    db.execute("khop().src({_uuid == 1}).depth(1).direction(right) as near return count(near)").to_dict()

    def summary():
        degrees = db.algo.degree(direction="out").to_polars()["degree"]
        return degrees.sum(), degrees.max()

    return summary


def load_networkit(files, _):
    import networkit

    reader = networkit.graphio.EdgeListReader(" ", 0, continuous=not files.text_ids, directed=True)
    graph = reader.read(str(files.edges))
    return lambda: (graph.numberOfEdges(), networkit.graphtools.maxDegree(graph))


def load_igraph(files, _):
    import igraph

    read = partial(igraph.Graph.Read_Ncol, weights=False) if files.text_ids else igraph.Graph.Read_Edgelist
    graph = read(str(files.edges), directed=True)
    return lambda: (graph.ecount(), graph.maxdegree(mode="out"))


def load_ladybug(files, threads):
    import ladybug

    connection = ladybug.Connection(ladybug.Database(":memory:", max_num_threads=threads))
    connection.execute(f"CREATE NODE TABLE V(id {'STRING' if files.text_ids else 'INT64'} PRIMARY KEY)")
    connection.execute("CREATE REL TABLE E(FROM V TO V)")
    connection.execute(f"COPY V FROM '{files.nodes}' (header=false)")
    connection.execute(f"COPY E FROM '{files.edges}' (header=false, delim=' ')")
    query = "MATCH (a:V)-[:E]->() WITH a, count(*) AS degree RETURN sum(degree), max(degree)"
    return lambda: tuple(map(int, connection.execute(query).get_next()))


PEERS = {"NetworKit": load_networkit, "igraph": load_igraph, "Ladybug": load_ladybug}
