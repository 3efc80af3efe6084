"""Times one job for us and for each peer, in the same run, and checks the answers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

LARGE, MEDIUM, SMALL, TINY = 500_000, 50_000, 10_000, 2_000  # nodes; there are about ten edges to each


@dataclass(frozen=True)
class Case:
    """`statement` runs through `execute`, and its result is taken as a Polars frame.

    Each of `peers` takes the `Input`, prepares what it needs, and returns the function to time. `agrees` takes the
    input, our frame and a peer's answer. A peer whose name starts with "baseline" is plain NumPy or SciPy code of
    ours, where no library offers the algorithm. `reshape` turns the `Input` into the kind of graph that the job needs.
    `parameters` takes it too, and gives the values of the statement's `$names`.
    Where there is no one right answer, `as_good` takes what `agrees` does, and tells whether ours is up to the peer's.
    """

    name: str
    statement: str
    peers: dict[str, Callable[[Any], Callable[[], Any]]]
    agrees: Callable[[Any, Any, Any], bool]
    nodes: int = LARGE
    shapes: tuple[str, ...] = ("communities", "rmat", "roads")
    reshape: Callable[[Any], Any] = lambda graph: graph
    parameters: Callable[[Any], dict[str, Any]] = lambda graph: {}
    as_good: Callable[[Any, Any, Any], bool] = lambda *_: True


def best_time(prepare, *, budget=1.0, most_runs=5):
    """Return the least time of up to `most_runs` runs that fit the budget in seconds, and the answer."""
    times = []
    while len(times) < most_runs and sum(times) < budget:
        job = prepare()
        started = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - started)
    return min(times), answer


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
