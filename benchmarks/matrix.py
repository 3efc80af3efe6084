"""The main algorithms on graphs of every shape, numbering and size, and the geometric mean of their ratios."""

import json
from dataclasses import replace
from statistics import geometric_mean

from benchmarks.algorithms import HEADER, all_cases, compare
from benchmarks.graphs import generate, nodes_for, read_all
from benchmarks.harness import print_header

LINEAR = (
    *("page_rank", "connected_component", "strong_components", "traverse", "sssp", "k_core"),
    *("triangle_counting", "clustering_coefficient", "louvain", "leiden", "lpa", "mst"),
)
ALL_PAIRS = ("betweenness_centrality", "closeness_centrality", "apsp", "apsp_unweighted", "khop_all", "top_jaccard")
TRIAL_EDGES = 100_000
CONTENDER = 4  # a peer that is this many times slower than the fastest is not run on larger graphs of that shape
MOST_NODES_FOR_ALL_PAIRS = 5_000  # of a real graph


def run(options):
    cases = {case.name: case for case in all_cases() if not options.only or case.name in options.only}
    linear, all_pairs = ([cases[name] for name in names if name in cases] for names in (LINEAR, ALL_PAIRS))
    print_header(*HEADER)
    cells = []
    for shape in options.shapes:
        cells += _by_size(linear, shape, options)
        for case in all_pairs:
            cells.append(compare(case, generate(shape, int(case.nodes * options.scale), options.seed), options.threads))
    if equal := [cell for cell in cells if not cell.better]:
        mean, short = geometric_mean(cell.ratio for cell in equal), sum(cell.ratio < 2 for cell in equal)
        print(f"\nGeometric mean of {len(equal)} generated cells of equal quality: {mean:.1f}. Below 2: {short}.\n")
    for graph in read_all(options.data) if options.data else ():
        fitting = linear + all_pairs * (graph.node_count <= MOST_NODES_FOR_ALL_PAIRS)
        cells += [compare(case, graph, options.threads) for case in fitting]
    if options.record:
        with options.record.open("a", encoding="utf-8") as record:
            record.writelines(json.dumps(cell._asdict()) + "\n" for cell in cells)
    return not any(cell.wrong for cell in cells)


def _by_size(cases, shape, options):
    if not cases:
        return []
    trial = generate(shape, nodes_for(shape, TRIAL_EDGES * options.scale), options.seed)
    cells, latest = [], [compare(case, trial, options.threads, shown=False) for case in cases]
    for millions in sorted(options.millions):
        cases = [_with_contenders(case, cell.peers) for case, cell in zip(cases, latest, strict=True)]
        graph = generate(shape, nodes_for(shape, millions * 1e6 * options.scale), options.seed)
        latest = [compare(case, graph, options.threads) for case in cases]
        cells += latest
    return cells


def _with_contenders(case, times):
    near = {name for name, time in times.items() if time < CONTENDER * min(times.values())}
    return replace(case, peers={name: peer for name, peer in case.peers.items() if name in near})
