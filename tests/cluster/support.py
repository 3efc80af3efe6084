import os
import signal
import time

import numpy as np
import polars as pl


def random_edges(node_count, edge_count, seed=0):
    """Skewed degrees, self-loops and parallel edges; weights whose sums depend on their order."""
    random = np.random.default_rng(seed)
    sources = (node_count * random.random(edge_count) ** 2).astype(np.int64)
    targets = random.integers(0, node_count, edge_count)
    return pl.DataFrame({"src": sources, "dst": targets, "weight": random.random(edge_count) + 0.1})


def started(db, statement):
    return db.execute(f"exec task {statement}").to_dict()["_task"][0]["id"]


def task_row(db, number):
    return db.execute(f"show().task({number})").to_dict()["_task"][0]


def last_row(db, number):
    db.wait(number)
    return task_row(db, number)


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def kill_a_worker(client, address=None):
    """End one of the test cluster's own processes, without warning."""
    process_ids = client.run(os.getpid)
    os.kill(process_ids[address or min(process_ids)], signal.SIGKILL)


def task_count(client):
    return len(client.cluster.scheduler.tasks)
