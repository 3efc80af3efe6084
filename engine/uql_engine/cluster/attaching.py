"""A connection's link to a Dask cluster."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet

from distributed import Client, Future
from distributed.comm.addressing import get_address_host
from distributed.utils import silence_logging_cmgr
from distributed.versions import VersionMismatchWarning

from uql_engine.cluster import tasks
from uql_engine.cluster.crew import Crew, WorkerLost
from uql_engine.errors import ArgumentError, ClusterError
from uql_engine.formats.writing import OutputFolder
from uql_engine.runtime import current_job
from uql_engine.runtime.ranges import Bounds

R = TypeVar("R")
CONNECT_SECONDS = 5.0
_MOST_LOSSES = 4  # in a row, with nothing gained between them
_TASK_SECONDS = 0.5  # long enough to hide the few milliseconds that Dask spends on a task
_TASK_BYTES = 16_000_000
_THREAD_MEMORY = 4 * 10**9  # where a worker states no limit
_MOST_THREAD_MEMORY = 32 * 10**9  # which keeps the offsets of a partition within 32 bits


class _ImpatientClient(Client):
    """Dask waits for ever for a port that accepts a connection and then says nothing, as its dashboard's does."""

    def start(self, **options: Any) -> None:
        Client.start(self, callback_timeout=CONNECT_SECONDS + 1, **options)


class Cluster:
    """`target` is a scheduler's address, a Dask client, or a Dask cluster such as `LocalCluster`.

    `folder` is the connection's, whose rules for files also hold for those that the workers read.
    """

    def __init__(self, target: Any, folder: OutputFolder) -> None:
        self.folder = folder
        self._owns_client = not isinstance(target, Client)
        self._client = _connected(target) if self._owns_client else target
        self._checked: set[str] = set()
        self._kept: WeakSet[Future[Any]] = WeakSet()
        if self._client.asynchronous:
            raise ArgumentError("cluster takes a client that is not asynchronous.")
        try:
            with suppress(WorkerLost):
                Crew(self._client, self._checked).call_roll()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for future in list(self._kept):
            future.release()
        if self._owns_client:
            with silence_logging_cmgr(logging.CRITICAL):  # Dask logs a traceback if it was trying to reconnect
                self._client.close()

    def keep(self, future: Future[Any]) -> None:
        """Leave a result on its worker while something refers to it, and at most until the connection is closed."""
        self._kept.add(future)

    def capacity(self) -> tuple[int, int]:
        """Return the number of threads, and the bytes of memory that the poorest of them has."""

        def measured(crew: Crew) -> Iterator[tuple[int, int]]:
            shares = (worker.memory_limit // worker.threads or _THREAD_MEMORY for worker in crew.workers.values())
            yield crew.threads, min(*shares, _MOST_THREAD_MEMORY)

        (found,) = self.resumed(measured)
        return found

    def call(self, function: Callable[[], R]) -> R:
        """Run a function on any one worker."""
        (result,) = self.resumed(lambda crew: iter([crew.result(crew.remote(function)(crew.least_busy()))]))
        return result

    def resumed(self, remaining_results: Callable[[Crew], Iterator[R]]) -> Iterator[R]:
        """Yield the results of a function that is called again after each loss, and that knows where it left off."""
        losses, current_job().used_cluster = 0, True
        while True:
            try:
                with Crew(self._client, self._checked) as crew:
                    for result in remaining_results(crew):
                        losses = 0
                        yield result
                return
            except WorkerLost as loss:
                if (losses := losses + 1) == _MOST_LOSSES:
                    cause = loss.__cause__ if isinstance(loss.__cause__, OSError) else "they may have too little memory"
                    raise ClusterError(f"Workers failed {losses} times in a row: {cause}.") from None

    def run(self, function: Callable[[Bounds], R], bounds: Bounds) -> Iterator[R]:
        """Yield `function(share)` for consecutive shares of the bounds, each sized by how the one before went."""
        job, count = current_job(), len(bounds) - 1
        done, size = 0, 1

        def remaining_results(crew: Crew) -> Iterator[R]:
            nonlocal done, size
            submit = crew.remote(partial(tasks.measured, lambda first, last: function(bounds[first : last + 1])))

            def shares(first: int) -> Iterator[tuple[int, Any]]:
                while first < count:  # the last ones shrink, so that the workers end together
                    last = first + max(1, min(size, (count - first) // (3 * crew.threads)))
                    yield last, submit(crew.least_busy(), first, last)
                    first = last

            job.report(done, count)
            for last, future in crew.ahead(shares(done)):
                share: tasks.Measured[R] = crew.result(future)
                growth = min(_TASK_SECONDS / max(share.seconds, 1e-6), _TASK_BYTES / max(share.bytes, 1), 16)
                done, size = last, round((last - done) * growth)
                job.report(done, count)
                yield share.value

        return self.resumed(remaining_results)


def _connected(target: Any) -> Client:
    address = getattr(target, "scheduler_address", target)
    if not isinstance(address, str) or not address.strip():
        wanted = 'a scheduler\'s address, such as "tcp://127.0.0.1:8786", or a Dask client'
        raise ArgumentError(f"cluster takes {wanted}, not {target!r}.")
    try:
        get_address_host(address)  # refuses a malformed one before a client has started its threads
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):  # those that matter are errors
            return _ImpatientClient(target, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise ArgumentError(f'"{address}" is not an address such as "tcp://127.0.0.1:8786": {error}') from None
    except Exception as error:
        cause = "nothing answers there" if isinstance(error, OSError) else "what answers there is no Dask scheduler"
        raise ClusterError(
            f'The cluster "{address}" cannot be reached: {cause}. Is "dask scheduler" running?'
        ) from error
