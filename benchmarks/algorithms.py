"""Each algorithm beside its fastest peer."""

import importlib
import pkgutil
from functools import partial
from itertools import groupby

from benchmarks import cases
from benchmarks.graphs import generate
from benchmarks.harness import best_time, print_header, print_row, seconds


def all_cases():
    modules = (module.name for module in pkgutil.iter_modules(cases.__path__) if not module.name.startswith("_"))
    return [case for name in modules for case in importlib.import_module(f"{cases.__name__}.{name}").CASES]


def run(options):
    """Print a row for each case and graph. Return whether every answer agreed."""
    import networkit

    networkit.setNumberOfThreads(options.threads)
    chosen = [case for case in all_cases() if not options.only or case.name in options.only]
    cells = [(shape, case) for shape in options.shapes for case in chosen if shape in case.shapes]
    cells.sort(key=lambda cell: (cell[0], -cell[1].nodes))
    print_header("Algorithm", "Graph", "Edges", "First call", "uql", "Fastest peer", "Its time", "Ratio", "Answers")
    agreed = True
    for (shape, nodes), group in groupby(cells, lambda cell: (cell[0], cell[1].nodes)):
        graph = generate(shape, max(int(nodes * options.scale), 100), options.seed)
        for _, case in group:
            agreed &= _compare(case, case.reshape(graph), options.threads)
    return agreed


def _compare(case, graph, threads):
    def ours(db):
        return lambda: db.execute(case.statement).to_polars()

    ours(graph.connect(threads))()  # compiles or loads the kernels
    db = graph.connect(threads)
    first, _ = best_time(partial(ours, db), most_runs=1)
    later, frame = best_time(partial(ours, db))
    peers = {name: best_time(partial(prepare, graph)) for name, prepare in case.peers.items()}
    wrong = [name for name, (_, answer) in peers.items() if not case.agrees(graph, frame, answer)]
    fastest = min(peers, key=lambda name: peers[name][0])
    theirs = peers[fastest][0]
    verdict = f"DIFFER from {', '.join(wrong)}" if wrong else "agree"
    times = (seconds(first), seconds(later), fastest, seconds(theirs), f"{theirs / later:.1f}")
    print_row(case.name, graph.shape, f"{len(graph.sources):,}", *times, verdict)
    return not wrong
