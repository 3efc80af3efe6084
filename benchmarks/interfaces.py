"""Times what the command line adds: a million rows as CSV and JSON, beside Polars writing the same frame.

A script and the shell are timed from the finished result to the last byte in a file. The whole process is timed too,
beside a Python program that runs the same statement and has Polars write the frame.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import uql
from benchmarks.harness import best_time, print_header, print_row, seconds
from uql_repl.session import Session

ROWS = 1_000_000
STATEMENTS = {
    "scores": "algo(page_rank).params() as r return r",
    "columns": "find().nodes() as n return n._id as id, n.age as age, n.height as height",
    "nodes": "find().nodes() as n return n{*}",
    "edges": "find().edges() as e return e{*}",
}
PROGRAM = """
import sys, uql
db = uql.connect(sys.argv[1])
getattr(db.execute(sys.argv[2]).to_polars(), f"write_{sys.argv[3]}")(sys.stdout.buffer)
"""


def run(options):
    agreed = True
    print_header("result", "format", "Polars", "script", "shell", "slower by", "process: Python", "uql", "slower by")
    with tempfile.TemporaryDirectory() as folder:
        database, ours, theirs = (Path(folder) / name for name in ("graph.uqldb", "ours", "theirs"))
        _fill(database, int(ROWS * options.scale), options.seed)
        for name, statement in STATEMENTS.items():
            for format in ("csv", "json") if name in (options.only or STATEMENTS) else ():
                with uql.connect(database, threads=options.threads) as db:
                    result = db.execute(statement)
                    frame = result.to_polars()
                    polars = _timed(getattr(frame, f"write_{format}"), theirs)
                    printing = [_timed(_print, db, result, format, is_shell, ours) for is_shell in (False, True)]
                python = _timed(_process, ["-c", PROGRAM, database, statement, format], theirs)
                whole = _timed(
                    _process, ["-m", "uql_repl", "--db", database, "--format", format, "-c", statement], ours
                )
                agreed &= (same := _read(ours, format, frame).equals(frame))
                times = [*map(seconds, [polars, *printing]), f"{max(printing) / polars:.2f}x"]
                times += [seconds(python), seconds(whole), f"{whole / python:.2f}x"]
                print_row(name if same else f"{name} (WRONG)", format, *times)
    return agreed


def _fill(database, count, seed):
    random = np.random.default_rng(seed)
    ids = pl.select(pl.format("user{}", pl.int_range(count))).to_series()
    nodes = {"id": ids, "age": random.integers(18, 90, count), "height": random.normal(1.7, 0.1, count)}
    edges = {"src": ids, "dst": ids[random.integers(0, count, count)], "weight": random.random(count)}
    with uql.connect(database) as db:
        db.load_nodes(pl.DataFrame(nodes))
        db.load_edges(pl.DataFrame(edges))


def _timed(job, *arguments):
    return best_time(lambda: partial(job, *arguments))[0]


def _print(db, result, format, is_shell, path):
    with path.open("w") as file, redirect_stdout(file):
        session = Session(db, format=format)
        session.interactive = is_shell
        session.print(result)


def _process(arguments, path):
    with path.open("wb") as file:
        subprocess.run([sys.executable, *arguments], stdout=file, check=True)


def _read(path, format, like):
    if format == "csv":
        return pl.read_csv(path, schema=like.schema)
    items = json.loads(path.read_bytes())
    return pl.DataFrame(items if len(items) > 1 else items.popitem()[1], schema=like.schema)
