"""Each algorithm beside its fastest peer."""

import importlib
import pkgutil
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from benchmarks import cases
from benchmarks.graphs import generate
from benchmarks.harness import best_time, print_header, print_row, seconds

HEADER = ("Algorithm", "Graph", "Edges", "First call", "uql", "Fastest peer", "Its time", "Ratio", "Answers")


class Cell(NamedTuple):
    """One case on one graph. `first` is the first call after loading, which builds the adjacency."""

    case: str
    graph: str
    edges: int
    first: float
    later: float
    peers: dict[str, float]
    wrong: list[str]
    better: list[str]

    @property
    def ratio(self):
        return min(self.peers.values()) / self.later

    def print(self):
        fastest = min(self.peers, key=self.peers.get)
        verdict = f"DIFFER from {', '.join(self.wrong)}" if self.wrong else "agree"
        verdict = f"poorer than {', '.join(self.better)}" if self.better and not self.wrong else verdict
        times = (seconds(self.first), seconds(self.later), fastest, seconds(self.peers[fastest]))
        print_row(self.case, self.graph, f"{self.edges:,}", *times, f"{self.ratio:.1f}", verdict)


def all_cases():
    from benchmarks.cases._rustworkx import PEERS

    modules = (module.name for module in pkgutil.iter_modules(cases.__path__) if not module.name.startswith("_"))
    found = [case for name in modules for case in importlib.import_module(f"{cases.__name__}.{name}").CASES]
    return [replace(case, peers=case.peers | PEERS.get(case.name, {})) for case in found]


def run(options):
    """Print a row for each case and graph. Return whether every answer agreed."""
    chosen = [case for case in all_cases() if not options.only or case.name in options.only]
    cells = [(shape, case) for shape in options.shapes for case in chosen if shape in case.shapes]
    cells.sort(key=lambda cell: (cell[0], -cell[1].nodes))
    print_header(*HEADER)
    agreed = True
    for (shape, nodes), group in groupby(cells, lambda cell: (cell[0], cell[1].nodes)):
        graph = generate(shape, max(int(nodes * options.scale), 100), options.seed)
        for _, case in group:
            agreed &= not compare(case, graph, options.threads).wrong
    return agreed


def compare(case, graph, threads, *, shown=True):
    """Time a case, and return its row."""

    def ours(db):
        parameters = case.parameters(graph)
        return lambda: db.execute(case.statement, parameters).to_polars()

    graph = case.reshape(graph)
    ours(graph.connect(threads))()  # compiles or loads the kernels
    db = graph.connect(threads)
    first, _ = best_time(partial(ours, db), most_runs=1)
    later, frame = best_time(partial(ours, db))
    times, wrong, better = {}, [], []
    for name, prepare in case.peers.items():
        times[name], answer = best_time(partial(prepare, graph), budget=0.5)
        answer = answer() if callable(answer) else answer
        wrong += [name] * (not case.agrees(graph, frame, answer))
        better += [name] * (not case.as_good(graph, frame, answer))
    cell = Cell(case.name, graph.name, len(graph.sources), first, later, times, wrong, better)
    if shown:
        cell.print()
    return cell
