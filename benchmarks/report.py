"""Turns the cells that `matrix --record FILE` wrote into the tables and the chart of the performance page.

python -m benchmarks.report FILE CHART
"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

from benchmarks.algorithms import Cell
from benchmarks.graphs import SHAPES
from benchmarks.harness import print_header, print_row

TARGET = 2


def summary(cells):
    if not (counted := _counted(cells)):
        return "No generated cell."
    later, first = (geometric_mean(ratio(cell) for cell in counted) for ratio in (_later, _first))
    below = [sum(cell.ratio < bound for cell in counted) for bound in (TARGET, 1)]
    return (
        f"Over {len(counted)} generated cells of equal quality, the geometric mean is {later:.1f}, "
        f"and {first:.1f} for first calls. {below[0]} are below {TARGET}, {below[1]} of them below 1."
    )


def _counted(cells):
    return [cell for cell in cells if cell.graph in SHAPES and not cell.better and not cell.wrong]


def _later(cell):
    return cell.ratio


def _first(cell):
    return cell.ratio * cell.later / cell.first


def _grouped(cells, key):
    groups = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def _shown(cell):
    figure = f"{cell.ratio:.1f}" if cell.ratio < 10 else f"{cell.ratio:.0f}"
    return (
        "WRONG" if cell.wrong else f"({figure})" if cell.better else figure if cell.ratio >= TARGET else f"**{figure}**"
    )


def _print_table(cells):
    graphs = list(_grouped(cells, lambda cell: cell.graph))
    print_header("", *graphs, "First call", "Fastest peer")
    for case, row in _grouped(cells, lambda cell: cell.case).items():
        by_graph = _grouped(sorted(row, key=lambda cell: cell.edges), lambda cell: cell.graph)
        peers = _grouped(row, lambda cell: min(cell.peers, key=cell.peers.get))
        first, commonest = geometric_mean(map(_first, row)), max(peers, key=lambda name: len(peers[name]))
        ratios = (", ".join(map(_shown, by_graph.get(graph, []))) for graph in graphs)
        print_row(case, *ratios, f"{first:.1f}", commonest)
    print()


def _draw(cells, path):
    from matplotlib.figure import Figure

    rows = sorted(_grouped(cells, lambda cell: cell.case).items(), key=lambda row: geometric_mean(map(_later, row[1])))
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    axes = figure.subplots(
        subplot_kw={"xscale": "log", "xlabel": "the fastest peer's time over uql's, one dot a graph"}
    )
    for label, ratio, shift, color in (
        ("later calls", _later, 0.14, "#2f6fd6"),
        ("first call", _first, -0.14, "#f08c2a"),
    ):
        points = [(ratio(cell), place + shift) for place, (_, row) in enumerate(rows) for cell in row]
        axes.scatter(*zip(*points, strict=True), s=16, alpha=0.7, linewidths=0, color=color, label=label)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(TARGET, color="gray", linewidth=1, linestyle=":")
    axes.set_yticks(range(len(rows)), [case for case, _ in rows])
    axes.set_xticks(ticks := [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


def main(record, chart):
    cells = [Cell(**json.loads(line)) for line in Path(record).read_text(encoding="utf-8").splitlines()]
    for part in _grouped(cells, lambda cell: cell.graph in SHAPES).values():
        _print_table(part)
    print(summary(cells))
    _draw(_counted(cells), chart)


if __name__ == "__main__":
    main(*sys.argv[1:])
