"""Several threads against one.

A virtual machine's cores may share a cache in one second and not in the next. So the algorithms take turns for a while,
and each pair of runs is filed by how long two cores took to pass a cache line just before and after it.
"""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np

from benchmarks.algorithms import all_cases
from benchmarks.graphs import generate
from benchmarks.harness import LARGE, print_header, print_row, seconds
from benchmarks.matrix import ALL_PAIRS
from uql_engine.runtime import kernel
from uql_engine.runtime.intrinsics import swap_if

THREADED = (
    *("page_rank", "connected_component", "triangle_counting", "clustering_coefficient", "lpa", "louvain", "leiden"),
    *("betweenness_centrality", "closeness_centrality", "khop_all", "top_jaccard"),
)
SECONDS = 180
NEAR_NANOSECONDS = 115
PASSES, MOST_TRIES = 10_000, 2_000_000


def run(options):
    cases = [case for case in all_cases() if case.name in THREADED and case.name in (options.only or THREADED)]
    sizes = {case.name: case.nodes if case.name in ALL_PAIRS else LARGE for case in cases}
    graphs = {size: generate("communities", int(size * options.scale), options.seed) for size in set(sizes.values())}
    dbs = {size: [graph.connect(count) for count in (1, options.threads)] for size, graph in graphs.items()}
    same = {case.name: _agree(dbs[sizes[case.name]], case.statement) for case in cases}
    pairs, passing = defaultdict(list), defaultdict(list)
    deadline = time.perf_counter() + SECONDS * min(options.scale, 1)
    while cases and time.perf_counter() < deadline:
        for case in cases:
            alone, together = dbs[sizes[case.name]]
            one, before = _time(alone, case.statement), _passing_time()
            many, after = _time(together, case.statement), _passing_time()
            if (is_near := before < NEAR_NANOSECONDS) == (after < NEAR_NANOSECONDS):
                pairs[case.name, is_near].append((one, many))
                passing[is_near].append(after)
    print_header("Algorithm", "Edges", "One thread", "Ratio, near (runs)", "Ratio, far (runs)", "Results")
    for name, size in sizes.items():
        near, far = pairs[name, True], pairs[name, False]
        one = seconds(median(one for one, _ in near + far)) if near + far else ""
        verdict = "identical" if same[name] else "DIFFER"
        print_row(name, f"{len(graphs[size].sources):,}", one, _ratio(near), _ratio(far), verdict)
    for is_near, times in passing.items():
        print(f"\n{'Near' if is_near else 'Far'} cores passed a cache line in {median(times):.0f} ns.")
    return all(same.values())


def _agree(dbs, statement):
    expected, found = (db.execute(statement).to_polars() for db in dbs)
    return found.equals(expected)


def _time(db, statement):
    started = time.perf_counter()
    db.execute(statement).to_polars()
    return time.perf_counter() - started


def _ratio(pairs):
    return f"{median(one / many for one, many in pairs):.2f} ({len(pairs)})" if pairs else ""


def _passing_time():
    """In nanoseconds."""
    turn, take_turns = np.zeros(1, np.int64), _take_turns.compiled()
    take_turns(turn, PASSES)  # compiles it
    with ThreadPoolExecutor(1) as pool:
        started = time.perf_counter()
        pool.submit(take_turns, turn, 1)
        take_turns(turn, 0)
    return (time.perf_counter() - started) / max(turn[0], 1) * 1e9


@kernel
def _take_turns(turn, own) -> None:
    """It gives up after a while, as the two threads may be on one core."""
    for _ in range(MOST_TRIES):
        if own >= PASSES:
            break
        own += 2 * swap_if(turn, 0, own, own + 1)
