"""The main algorithms on graphs of every shape, numbering and size."""

import json
from dataclasses import replace

from benchmarks.algorithms import HEADER, all_cases, compare
from benchmarks.graphs import generate, nodes_for, read_all
from benchmarks.harness import print_header
from benchmarks.report import summary

LINEAR = (
    *("page_rank", "connected_component", "strong_components", "traverse", "sssp", "k_core"),
    *("triangle_counting", "clustering_coefficient", "louvain", "leiden", "lpa", "mst"),
)
ALL_PAIRS = ("betweenness_centrality", "closeness_centrality", "apsp", "apsp_unweighted", "khop_all", "top_jaccard")
TRIAL_EDGES = 100_000
MOST_NODES_FOR_ALL_PAIRS = 5_000  # of a real graph
# A peer that is this many times slower than the fastest, on the trial or later, is not run on larger graphs.
TRIAL_SLACK, LATER_SLACK = 4, 1.6


def run(options):
    print_header(*HEADER)
    cells = []
    for cell in _cells(options):
        cells.append(cell)
        if options.record:
            with options.record.open("a", encoding="utf-8") as record:
                print(json.dumps(cell._asdict()), file=record)
    print(f"\n{summary(cells)}\n")
    return not any(cell.wrong for cell in cells)


def _cells(options):
    cases = {case.name: case for case in all_cases() if not options.only or case.name in options.only}
    linear, all_pairs = ([cases[name] for name in names if name in cases] for names in (LINEAR, ALL_PAIRS))
    for shape in options.shapes:
        yield from _by_size(linear, shape, options) if linear else ()
        for case in all_pairs:
            yield compare(case, generate(shape, int(case.nodes * options.scale), options.seed), options.threads)
    for graph in read_all(options.data) if options.data else ():
        for case in linear + all_pairs * (graph.node_count <= MOST_NODES_FOR_ALL_PAIRS):
            yield compare(case, graph, options.threads)


def _by_size(cases, shape, options):
    trial = generate(shape, nodes_for(shape, TRIAL_EDGES * options.scale), options.seed)
    cases = [_with_contenders(case, compare(case, trial, options.threads, shown=False), TRIAL_SLACK) for case in cases]
    for millions in sorted(options.millions):
        graph = generate(shape, nodes_for(shape, millions * 1e6 * options.scale), options.seed)
        for index, case in enumerate(cases):
            yield (cell := compare(case, graph, options.threads))
            cases[index] = _with_contenders(case, cell, LATER_SLACK)


def _with_contenders(case, cell, slack):
    near = {name for name, time in cell.peers.items() if time < slack * min(cell.peers.values())}
    return replace(case, peers={name: peer for name, peer in case.peers.items() if name in near})
