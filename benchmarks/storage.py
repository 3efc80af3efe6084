"""A database on disk: opening it, durable inserts beside Ladybug, writeback, and look-ups in a projection.

Each row compares a time with a yardstick from the same run. Files are in the system's cache when they are opened.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import uql
from benchmarks.graphs import generate
from benchmarks.harness import LARGE, best_time, print_header, print_row, seconds
from benchmarks.queries import ladybug_connection, tables

CALLS = 3000  # enough to include merges of the recent writes
TURN = 200
INSERT_EDGE = "insert().into(@default).edges([{_from: $a, _to: $b, weight: 1}])"
ONE_HOP = "n({_id == $a}).re().n(as b) return b._id"


def run(options):
    chosen = [
        case
        for case in (opening, inserts, writeback, projections)
        if case.__name__ in (options.only or [case.__name__])
    ]
    if chosen:
        print_header("Measurement", "Time", "Yardstick", "Its time", "Ratio", "Answers")
    agreed = []
    for case in chosen:
        with tempfile.TemporaryDirectory() as folder:
            agreed += case(Path(folder), options)
    return all(agreed)


def opening(folder, options):
    def measure(edge_count):
        path, node_count = folder / str(edge_count), edge_count // 10
        random = np.random.default_rng(options.seed)
        ages, wanted = random.integers(18, 80, node_count), node_count // 3
        with uql.connect(path, threads=options.threads) as db:
            db.load_nodes(pl.DataFrame({"id": np.arange(node_count), "age": ages}), "person", id="id")
            ends = {side: random.integers(0, node_count, edge_count, np.int32) for side in ("src", "dst")}
            db.load_edges(pl.DataFrame(ends), "follow")

        def look_up():
            with uql.connect(path) as db:
                return db.execute("find().nodes({_id == $a}) as n return n{*}", {"a": str(wanted)}).to_dict()["n"]

        taken, (node,) = best_time(lambda: look_up, most_runs=20)
        return taken, node["age"] == ages[wanted]

    few = max(int(500_000 * options.scale), 1000)
    (small, small_agrees), (large, large_agrees) = measure(few), measure(100 * few)
    name = f"open {100 * few:,} edges, find a node, close"
    yield _report(name, large, f"with {few:,} edges", small, small_agrees and large_agrees)


def inserts(folder, options):
    nodes, edges = tables(options)
    peer = ladybug_connection(nodes, edges, options.threads, folder / "ladybug")
    with uql.connect(folder / "uql", threads=options.threads) as db:
        db.load_nodes(nodes, id="id")
        db.load_edges(edges)
        db.execute(ONE_HOP, {"a": "u0"})
        picks = nodes["id"].sample(2 * CALLS, seed=1, with_replacement=True).to_list()
        pairs = [{"a": a, "b": b} for a, b in zip(picks[::2], picks[1::2], strict=True)]

        def ours(statement, calls):
            return lambda number: db.execute(statement, calls[number]).to_dict()

        def theirs(cypher, calls):
            prepared = peer.prepare(cypher)
            return lambda number: peer.execute(prepared, calls[number]).get_all()

        names, starts = [{"a": f"new {number}"} for number in range(CALLS)], [{"a": pair["a"]} for pair in pairs]
        add_node = (
            ours("insert().into(@default).nodes([{_id: $a, age: 30}])", names),
            theirs("CREATE (:P {id: $a, age: 30})", names),
        )
        add_edge = (
            ours(INSERT_EDGE, pairs),
            theirs("MATCH (a:P {id: $a}), (b:P {id: $b}) CREATE (a)-[:F {weight: 1}]->(b)", pairs),
        )
        hop = ours(ONE_HOP, starts), theirs("MATCH (:P {id: $a})-[:F]->(b:P) RETURN b.id", starts)
        add_and_hop = [lambda number, side=side: (add_edge[side](number), hop[side](number)) for side in (0, 1)]

        def agree():
            (node_count,), *_ = peer.execute("MATCH (n:P) RETURN count(n)").get_all()
            hops = (sorted(hop[0](n)["b._id"]) == sorted(row[0] for row in hop[1](n)) for n in range(CALLS))
            return node_count == db.node_count and all(hops)

        for name, (our_call, their_call) in (
            (f"insert a node among {len(edges):,} edges", add_node),
            ("insert an edge", add_edge),
            ("insert an edge, then 1 hop", add_and_hop),
        ):
            our_time, their_time = _mean_times(our_call, their_call)
            yield _report(name, our_time, "Ladybug", their_time, agree())

        db.execute('compact().graph("default")')  # which drops the adjacency
        rebuilt, _ = best_time(lambda: lambda: hop[0](0), most_runs=1)
        yield _report(name, our_time, "1 hop that builds the adjacency", rebuilt, agree())
    peer.close()


def writeback(folder, options):
    graph = generate("communities", max(int(2 * LARGE * options.scale), 100), options.seed)
    with uql.connect(folder / "uql", threads=options.threads) as db:
        db.load_nodes(pl.DataFrame({"id": np.arange(graph.node_count)}), id="id")
        db.load_edges(pl.DataFrame({"src": graph.sources, "dst": graph.targets}))
        db.algo.page_rank()
        computing, ranks = best_time(lambda: db.algo.page_rank, budget=3)

        def write():
            """All of the statement's time, the commit included, that its task did not spend computing."""
            started = time.perf_counter()
            (task,) = db.execute('algo(page_rank).params().write({db: {property: "rank"}})')["_task"]
            return time.perf_counter() - started - task["engineTime"]

        writing = statistics.median(write() for _ in range(3))
        with uql.connect(db.path, read_only=True) as reader:
            same = reader.nodes()["rank"] == ranks["rank"]
        yield _report(f"write back {graph.node_count:,} scores", writing, "PageRank", computing, same)


def projections(_, options):
    """Each yardstick is the same question with the projection's filter on the statement."""
    graph, keep = generate("roads", max(int(2 * LARGE * options.scale), 100), options.seed), "weight < 9"
    db = uql.connect(threads=options.threads)
    db.load_nodes(pl.DataFrame({"id": np.arange(graph.node_count)}), id="id")
    db.load_edges(pl.DataFrame({"src": graph.sources, "dst": graph.targets, "weight": graph.weights}))
    db.execute(f'create().projection("p").edge_filter({{{keep}}})')
    a, b = (str(node) for node in np.random.default_rng(options.seed).integers(0, graph.node_count, 2))

    def compare(name, algorithm, column, change=None, **given):
        def prepared(**where):
            def prepare():
                if change:
                    db.execute(change, {"a": a, "b": b})
                return lambda: algorithm(**given, **where)[column]

            return prepare

        algorithm(**given, projection="p")
        ours, _ = best_time(prepared(projection="p"))
        theirs, expected = best_time(prepared(edge_filter=keep))
        same = np.allclose(algorithm(**given, projection="p")[column], expected, rtol=1e-2)
        return _report(name, ours, "without a projection", theirs, same)

    yield compare(f"one rank among {graph.node_count:,} nodes", db.algo.page_rank, "rank", ids=a)
    yield compare("one rank after an insert", db.algo.page_rank, "rank", INSERT_EDGE, ids=a)
    path = {"ids": a, "ids2": b, "weight": "weight", "landmark_num": 8}
    yield compare("one shortest path", db.algo.shortest_path, "totalCost", **path)


def _mean_times(*calls):
    """Take turns of many calls, so that a slow spell of the disk falls on both. The first call warms each up."""
    totals = [0.0] * len(calls)
    for first in range(0, CALLS, TURN):
        for side, call in enumerate(calls):
            for number in range(first, first + TURN):
                started = time.perf_counter()
                call(number)
                totals[side] += (time.perf_counter() - started) * (number > 0)
    return [total / (CALLS - 1) for total in totals]


def _report(name, ours, yardstick, theirs, same):
    print_row(name, seconds(ours), yardstick, seconds(theirs), f"{theirs / ours:.2f}", "agree" if same else "DIFFER")
    return same
