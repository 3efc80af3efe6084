"""One attempt at some work on a cluster: hands tasks to named workers, and waits in a way that can be stopped.

Tasks are tied to their workers, or Dask would move them, and the graph after them, to even out the load. When a worker
goes, the attempt ends with `WorkerLost`, and `Cluster.resumed` starts another for what is left.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from operator import getitem
from typing import Any, NamedTuple, Self
from uuid import uuid4
from weakref import WeakSet

from distributed import Client, Future, KilledWorker

from uql_engine.cluster import tasks, versions
from uql_engine.errors import ClusterError, Error
from uql_engine.runtime import current_job

PATIENCE_SECONDS = 60.0  # for a first worker to join, and for one that has run out of memory to recover
_POLL_SECONDS = 0.1
_ROLL_CALL_SECONDS = 0.5
_TASKS_PER_THREAD = 3  # enough that a worker has its next task while a result travels

Remote = Callable[..., "Future[Any]"]


class WorkerLost(Exception):
    """A worker has gone, and with it whatever it held."""


class Worker(NamedTuple):
    threads: int
    memory_limit: int  # in bytes; 0 for none


class Crew:
    """`checked` holds the addresses of the workers that are known to have the right software."""

    def __init__(self, client: Client, checked: set[str]) -> None:
        self._client, self._checked = client, checked
        self.workers: dict[str, Worker] = {}
        self._futures: WeakSet[Future[Any]] = WeakSet()
        self._handed_out: dict[str, list[Future[Any]]] = {}
        self._paused_since: dict[str, float] = {}
        self._counted_at = 0.0

    def __enter__(self) -> Self:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.call_roll():
            if time.monotonic() > deadline:
                raise ClusterError('The cluster has no workers. Start some with "dask worker".')
            current_job().report(stage="waiting for a worker")
            time.sleep(_POLL_SECONDS)
        return self

    def __exit__(self, *_: object) -> None:
        for future in list(self._futures):
            future.release()

    @property
    def threads(self) -> int:
        return sum(worker.threads for worker in self.workers.values())

    def call_roll(self) -> bool:
        """Take in the workers that have joined, raise if one has gone, and tell whether there are any."""
        self._require_connection()
        listed = self._client.scheduler_info(n_workers=-1).get("workers", {})
        self._require_connection()
        self._counted_at = now = time.monotonic()
        if self.workers.keys() - listed.keys():
            raise WorkerLost
        paused = (address for address, about in listed.items() if about["status"] == "paused")
        self._paused_since = {address: self._paused_since.get(address, now) for address in paused}
        for address, since in self._paused_since.items():
            if now - since > PATIENCE_SECONDS:
                raise ClusterError(f"The worker {address} is out of memory. Add workers, or raise --memory-limit.")
        self.workers = {
            address: Worker(about["nthreads"], about["memory_limit"] or 0) for address, about in sorted(listed.items())
        }
        self._checked.intersection_update(listed)  # a worker may come back at its address with other software
        if new := sorted(self.workers.keys() - self._checked):
            self._check_software(new)
        return bool(self.workers)

    def remote(self, function: Callable[..., Any]) -> Remote:
        """Send a function, with all that it refers to. Return `submit(worker, *arguments)`, which calls it there."""
        scattered = self._await(lambda: self._client.scatter([function], hash=False, asynchronous=True))[0]
        self._futures.add(scattered)
        copy_on = cache(lambda worker: self._submit(worker, tasks.received, scattered))
        return lambda worker, *arguments: self._submit(worker, tasks.called, copy_on(worker), *arguments)

    def items_of(self, worker: str, sequence: Future[Any], count: int) -> list[Future[Any]]:
        """Split a result, so that each of its items can go to another worker."""
        items = self._client.map(getitem, [sequence] * count, range(count), workers=[worker], pure=False)
        self._futures.update(items)
        return items

    def least_busy(self) -> str:
        for futures in self._handed_out.values():
            futures[:] = [future for future in futures if not future.done()]
        return min(self.workers, key=lambda at: len(self._handed_out.get(at, ())) / self.workers[at].threads)

    def ahead(self, submissions: Iterable[Any], per_thread: int = _TASKS_PER_THREAD) -> Iterator[Any]:
        """Yield the items of a lazy iterable, which submits tasks, while keeping only a few ahead of the reader."""
        started: deque[Any] = deque()
        for submitted in submissions:
            started.append(submitted)
            if len(started) >= per_thread * self.threads:
                yield started.popleft()
        while started:
            yield started.popleft()

    def result(self, future: Future[Any]) -> Any:
        value = self._await(lambda: self._client.gather([future], asynchronous=True))[0]
        future.release()
        return value

    def finish(self, futures: Sequence[Future[Any]]) -> None:
        """Wait for tasks whose results stay on the workers."""

        async def all_done() -> None:
            for future in futures:
                while not future.done():
                    await asyncio.sleep(0.005)
                if future.status != "finished":
                    await self._client.gather([future], asynchronous=True)  # which raises

        self._await(all_done)

    def spared(self, future: Future[Any]) -> Future[Any]:
        """Let a result outlive this attempt."""
        self._futures.discard(future)
        return future

    def _submit(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        self._require_connection()
        key = f"uql_{function.__name__}-{uuid4().hex}"
        future = self._client.submit(function, *arguments, key=key, workers=[worker])
        self._futures.add(future)
        self._handed_out[worker] = [*(other for other in self._handed_out.get(worker, ()) if not other.done()), future]
        return future

    def _await(self, start: Callable[[], Any], *, watching: bool = True) -> Any:
        """Dask's own waits cannot be interrupted, and go on for ever where a task is tied to a worker that has gone."""

        async def run() -> Any:
            return await start()

        self._require_connection()
        pending = asyncio.run_coroutine_threadsafe(run(), self._client.loop.asyncio_loop)  # type: ignore[union-attr]
        while True:
            current_job().check()
            if watching and time.monotonic() - self._counted_at > _ROLL_CALL_SECONDS:
                self.call_roll()
            if pending.cancelled() or concurrent.futures.wait([pending], _POLL_SECONDS).done:
                return self._outcome(pending)
            self._require_connection()

    def _outcome(self, pending: concurrent.futures.Future[Any]) -> Any:
        try:
            return pending.result()
        except Error:
            raise
        except (KilledWorker, concurrent.futures.CancelledError, OSError) as error:
            self._require_connection()
            raise WorkerLost from error
        except Exception as error:
            self._require_connection()
            raise ClusterError(f"The cluster failed: {type(error).__name__}: {error}") from error

    def _require_connection(self) -> None:
        if self._client.status != "running":
            raise ClusterError("The connection to the cluster's scheduler is closed or lost.")

    def _check_software(self, addresses: list[str]) -> None:
        """Versions come first: code that is pickled by another Python can crash a worker."""
        client, packages = self._client, versions.PACKAGES
        found = self._await(lambda: client.get_versions(packages=packages), watching=False)
        versions.require_same(found["client"], found["scheduler"], "The scheduler", versions.ON_SCHEDULER)
        for address in addresses:
            if address not in found["workers"]:
                raise WorkerLost
            versions.require_same(found["client"], found["workers"][address], f"The worker {address}", packages)
        digests = self._await(
            lambda: client.run(versions.engine_digest, workers=addresses, on_error="return"), watching=False
        )
        for address, digest in digests.items():
            if isinstance(digest, OSError):
                raise WorkerLost
            if digest != versions.engine_digest():
                raise ClusterError(f"The worker {address} runs another version of uql than this. {versions.ADVICE}")
        self._checked.update(addresses)
