import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import uql
from uql.executor.commits import ledger
from uql_engine.storage import pieces, store, stored_arrays, stored_layers, stored_topology, values

ROOT = Path(__file__).parents[2]
SMALL_SIZES = [
    (pieces, "_LARGEST_INLINE", 1500),
    (pieces, "_COPY_BYTES", 1000),
    (store, "_MOST_FILES", 6),
    (stored_arrays, "_BLOCK_BYTES", 1000),
    (stored_arrays, "_MOST_RUNS", 3),
    (stored_layers, "_PAGE_BYTES", 2000),
    (stored_layers, "_FEWEST_INDEXED", 50),
    (stored_topology, "_FEWEST_EDGES", 10),
    (values, "_MOST_ADDITIONS", 3),
]


def shrink_sizes(assign=setattr):
    """Make a graph of a few hundred nodes take the paths of a large one: files, pages, indexes and repacking."""
    for setting in SMALL_SIZES:
        assign(*setting)


def contents(db):
    """All that a database holds, apart from its tasks."""
    in_use, found = db.graph_name, {}
    for graphset in db.execute("show().graph()").to_dict()["_graph"]:
        db.use(graphset["name"])
        found[graphset["name"]] = graphset, db.schema(), db.nodes().to_polars().rows(), db.edges().to_polars().rows()
    db.use(in_use)
    return found


def on_disk(path):
    with uql.connect(path, read_only=True) as reader:
        return contents(reader)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def copied(folder, name="copy.uqldb"):
    target = folder.with_name(name)
    shutil.rmtree(target, ignore_errors=True)
    return Path(shutil.copytree(folder, target))


def one(db, statement, **parameters):
    """The values of a statement's only item."""
    (item,) = db.execute(statement, parameters).to_dict().values()
    return item


def tasks(db):
    return one(db, "show().task()")


def load_random(db, nodes, edges, *, first=0, seed=0):
    random = np.random.default_rng(seed)
    ids = "n" + pl.Series(np.arange(first, first + nodes)).cast(pl.String)
    with db.transaction():
        db.load_nodes(pl.DataFrame({"id": ids, "x": random.integers(0, 1000, nodes)}), id="id")
        ends = {side: ids[random.integers(0, nodes, edges)] for side in ("src", "dst")}
        db.load_edges(pl.DataFrame(ends | {"weight": random.random(edges)}))


def python(code, *arguments, **options):
    """Run code in a new process, and return what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=90, **{"cwd": ROOT} | options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def at_storage_line(count, action):
    """Return a trace function that calls `action` before the `count`-th line that storage code runs from now on."""
    places = (str(Path(store.__file__).parent), ledger.__file__)

    def on_line(frame, event, _):
        nonlocal count
        count -= event == "line"
        if count == 0 and event == "line":
            action()
        return on_line

    def on_call(frame, *_):
        code = frame.f_code
        return on_line if code.co_filename.startswith(places) and not code.co_name.startswith("<") else None

    return on_call


@contextmanager
def interrupted():
    """Give a function that presses Ctrl-C, and expect that to end the block. The handler of Polars stays in place."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        pytest.skip("Ctrl-C is ignored in this process")
    with pytest.raises(KeyboardInterrupt):
        yield partial(signal.pthread_kill, threading.get_ident(), signal.SIGINT)
