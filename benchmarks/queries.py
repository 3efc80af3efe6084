"""Queries beside Ladybug, both in memory, on a graph with properties. Each run takes the rows into Python."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import uql
from benchmarks.graphs import generate
from benchmarks.harness import LARGE, best_time, print_header, print_row, seconds


class Query(NamedTuple):
    """With `calls`, the query runs that many times with other values of `$a` and `$b`, and the time is the mean."""

    name: str
    ours: str
    cypher: str
    calls: int = 0


QUERIES = [
    Query(
        "filtered_scan",
        'find().nodes({age > 60 && score < 0.2 && city != "c7"}) as n return count(n), sum(n.age)',
        "MATCH (n:P) WHERE n.age > 60 AND n.score < 0.2 AND n.city <> 'c7' RETURN count(n), sum(n.age)",
    ),
    Query(
        "filtered_edge_scan",
        "find().edges({weight > 7}) as e return count(e), sum(e.weight)",
        "MATCH ()-[e:F]->() WHERE e.weight > 7 RETURN count(e), sum(e.weight)",
    ),
    Query(
        "group_top_k",
        "find().nodes() as n group by n.city as c return c, sum(n.age) as s order by s desc, c limit 10",
        "MATCH (n:P) RETURN n.city AS c, sum(n.age) AS s ORDER BY s DESC, c LIMIT 10",
    ),
    Query(
        "most_followed",
        "n().re().n(as b) as p group by b return b._id as i, count(p) as k order by k desc, i limit 10",
        "MATCH (:P)-[:F]->(b:P) RETURN b.id AS i, count(*) AS k ORDER BY k DESC, i LIMIT 10",
    ),
    Query(
        "three_hops",
        "khop().src({_id == $a}).depth(:3).direction(right) as b return count(b)",
        "MATCH (a:P {id: $a})-[:F* SHORTEST 1..3]->(b:P) RETURN count(b)",
        20,
    ),
    Query(
        "shortest_path",
        "ab().src({_id == $a}).dest({_id == $b}).depth(30).shortest().limit(1) as p return length(p)",
        "MATCH (a:P {id: $a})-[e:F* SHORTEST 1..30]-(b:P {id: $b}) RETURN length(e)",
        5,
    ),
    Query(
        "filtered_two_hops",
        "n({age < 20}).re({weight > 5}).n().re().n({score > 0.9} as c) return count(c), sum(c.age)",
        # As one MATCH, Ladybug 0.22 miscounts this; a join in Polars agrees with us and with this form.
        "MATCH (a:P)-[e:F]->(b:P) WHERE a.age < 20 AND e.weight > 5 WITH b "
        "MATCH (b)-[:F]->(c:P) WHERE c.score > 0.9 RETURN count(c), sum(c.age)",
    ),
    Query(
        "count_two_hops",
        "n().re().n().re().n() as p return count(p)",
        "MATCH (:P)-[:F]->(:P)-[:F]->(:P) RETURN count(*)",
    ),
    Query(
        "look_up",
        "find().nodes({_id == $a}) as n return n.age, n.city",
        "MATCH (n:P {id: $a}) RETURN n.age, n.city",
        500,
    ),
    Query(
        "one_hop",
        "n({_id == $a}).re().n(as b) return b._id, b.age",
        "MATCH (:P {id: $a})-[:F]->(b:P) RETURN b.id, b.age",
        500,
    ),
]


def tables(options):
    graph = generate("communities", max(int(LARGE * options.scale), 100), options.seed)
    random, count = np.random.default_rng(options.seed), graph.node_count
    ids = "u" + pl.Series(np.arange(count)).cast(pl.String)
    cities = "c" + pl.Series(random.integers(0, 1000, count)).cast(pl.String)
    nodes = pl.DataFrame(
        {"id": ids, "age": random.integers(18, 80, count), "score": random.random(count), "city": cities}
    )
    edges = pl.DataFrame(
        {"src": ids[graph.sources], "dst": ids[graph.targets], "weight": graph.weights.astype(np.int64)}
    )
    return nodes, edges


def ladybug_connection(nodes, edges, threads, path=":memory:"):
    import ladybug

    connection = ladybug.Connection(ladybug.Database(str(path), max_num_threads=threads), num_threads=threads)
    connection.execute("CREATE NODE TABLE P(id STRING PRIMARY KEY, age INT64, score DOUBLE, city STRING)")
    connection.execute("CREATE REL TABLE F(FROM P TO P, weight INT64)")
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in (("P", nodes), ("F", edges)):
            frame.write_parquet(path := Path(folder) / f"{name}.parquet")
            connection.execute(f"COPY {name} FROM '{path}'")
    return connection


def run(options):
    chosen = [query for query in QUERIES if not options.only or query.name in options.only]
    if not chosen and "stream_join" not in options.only:
        return True
    print_header("Query", "uql", "Peer", "Its time", "Ratio", "Answers")
    agreed = []
    if chosen:
        nodes, edges = tables(options)
        db, peer = uql.connect(threads=options.threads), ladybug_connection(nodes, edges, options.threads)
        db.load_nodes(nodes, id="id")
        db.load_edges(edges)
        agreed = [_compare(query, db, peer, nodes["id"]) for query in chosen]
    if not options.only or "stream_join" in options.only:
        agreed.append(_compare_join(options))
    return all(agreed)


def _compare(query, db, peer, ids):
    names = [name for name in "ab" if f"${name}" in query.ours]
    picks = ids.sample(2 * query.calls, seed=1, with_replacement=True).to_list()
    calls = [dict(zip(names, pair, strict=False)) for pair in zip(picks[::2], picks[1::2], strict=True)] or [{}]
    prepared = peer.prepare(query.cypher)

    def ours():
        return [list(zip(*db.execute(query.ours, values).to_dict().values(), strict=True)) for values in calls]

    def theirs():
        return [peer.execute(prepared, values).get_all() for values in calls]

    for warm_up in (ours, ours, theirs):
        warm_up()
    (our_time, our_rows), (their_time, their_rows) = (best_time(lambda job=job: job) for job in (ours, theirs))
    same = all(sorted(a) == sorted(map(tuple, b)) for a, b in zip(our_rows, their_rows, strict=True))
    return _report(query.name, our_time / len(calls), "Ladybug", their_time / len(calls), same)


def _compare_join(options):
    """A million rows of an algorithm, joined back to a property of their nodes. Our time includes the algorithm."""
    count = max(int(1_000_000 * options.scale), 100)
    random, db = np.random.default_rng(options.seed), uql.connect(threads=options.threads)
    db.load_nodes(pl.DataFrame({"id": np.arange(count), "age": random.integers(18, 80, count)}), id="id")
    db.load_edges(
        pl.DataFrame({"src": random.integers(0, count, 2 * count), "dst": random.integers(0, count, 2 * count)})
    )
    scores, nodes = (
        db.algo.degree().to_polars().select("_uuid", "degree"),
        db.nodes().to_polars().select("_uuid", "age"),
    )
    query = "algo(degree).params().stream() as d find().nodes({_uuid == d._uuid}) as n return d.degree, n.age"
    our_time, ours = best_time(lambda: lambda: db.execute(query).to_polars())
    their_time, theirs = best_time(lambda: lambda: scores.join(nodes, on="_uuid"))
    same = ours.rows() == theirs.sort("_uuid").drop("_uuid").rows()
    return _report("stream_join", our_time, "Polars", their_time, same)


def _report(name, ours, peer, theirs, same):
    print_row(name, seconds(ours), peer, seconds(theirs), f"{theirs / ours:.1f}", "agree" if same else "DIFFER")
    return same
