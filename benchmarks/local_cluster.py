"""Real worker processes on this machine. Every port is on the loopback address, and there is no dashboard."""

import logging
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import dask
from distributed import Client, Nanny, Scheduler, SpecCluster

# Dask serves its health and metrics pages even without a dashboard, by default on every interface.
_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


@contextmanager
def local_cluster(worker_count, memory_limit=0):
    """Yield a client of one-thread workers. A nanny starts a worker again if it is killed."""
    scheduler = {"cls": Scheduler, "options": {**_LOOPBACK, "port": 0}}
    options = {**_LOOPBACK, "nthreads": 1, "memory_limit": memory_limit, "silence_logs": logging.CRITICAL}
    workers = {number: {"cls": Nanny, "options": options} for number in range(worker_count)}
    with (
        TemporaryDirectory(prefix="uql-workers-") as folder,
        dask.config.set({"temporary-directory": folder}),
        SpecCluster(workers, scheduler, silence_logs=logging.CRITICAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        if worker_count:
            client.wait_for_workers(worker_count)
        yield client
