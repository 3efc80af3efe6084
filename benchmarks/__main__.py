"""Time uql beside its peers and check the answers. A ratio is the fastest peer's time over ours."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from benchmarks.graphs import SHAPES
from uql_engine.runtime.job import available_threads

SUITES = (
    "matrix",
    "algorithms",
    "queries",
    "loading",
    "storage",
    "interfaces",
    "process",
    "scaling",
    "threads",
    "cluster",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, help="by default, all of them")
    parser.add_argument("--only", nargs="+", metavar="CASE", help="run just these cases")
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=SHAPES)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the size of every graph")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=available_threads())
    parser.add_argument("--millions", nargs="+", type=float, default=[1, 10], help="edges in the matrix's graphs")
    parser.add_argument("--data", type=Path, help="a folder of compressed edge lists to add to the matrix")
    parser.add_argument("--record", type=Path, help="add the matrix's cells to this JSON Lines file")
    options = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(options.threads)  # rustworkx, NetworKit
    suites = [options.suite] if options.suite else SUITES
    agreed = [importlib.import_module(f"benchmarks.{suite}").run(options) for suite in suites]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
