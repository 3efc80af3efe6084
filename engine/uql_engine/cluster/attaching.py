"""A connection's link to a Dask cluster."""

# mypy: allow-untyped-calls
from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from distributed import Client
from distributed.versions import VersionMismatchWarning

from uql_engine.cluster import tasks
from uql_engine.cluster.crew import Crew, WorkerLost
from uql_engine.errors import ArgumentError, ClusterError
from uql_engine.runtime import current_job
from uql_engine.runtime.ranges import Bounds

R = TypeVar("R")
CONNECT_SECONDS = 5.0
_MOST_LOSSES = 4  # in a row, with nothing gained between them
_TASK_SECONDS = 0.5  # long enough to hide the few milliseconds that Dask spends on a task
_TASK_BYTES = 16_000_000


class _ImpatientClient(Client):
    """Dask waits for ever for a port that accepts a connection and then says nothing, as its dashboard's does."""

    def start(self, **options: Any) -> None:
        super().start(callback_timeout=CONNECT_SECONDS + 1, **options)


class Cluster:
    """`target` is a scheduler's address, a Dask client, or a Dask cluster such as `LocalCluster`."""

    def __init__(self, target: Any) -> None:
        self._owns_client = not isinstance(target, Client)
        self._client = _connected(target) if self._owns_client else target
        self._checked: set[str] = set()
        if self._client.asynchronous:
            raise ArgumentError("cluster takes a client that is not asynchronous.")
        try:
            with suppress(WorkerLost):
                Crew(self._client, self._checked).call_roll()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._owns_client:
            self._client.close()

    def resumed(self, remaining_results: Callable[[Crew], Iterator[R]]) -> Iterator[R]:
        """Yield the results of a function that is called again after each loss, and that knows where it left off."""
        losses = 0
        while losses < _MOST_LOSSES:
            try:
                with Crew(self._client, self._checked) as crew:
                    for result in remaining_results(crew):
                        losses = 0
                        yield result
                return
            except WorkerLost:
                losses += 1
        raise ClusterError(f"Workers were lost {losses} times in a row. They may have too little memory for this work.")

    def run(self, function: Callable[[Bounds], R], bounds: Bounds) -> Iterator[R]:
        """Yield `function(share)` for consecutive shares of the bounds, each sized by how the one before went."""
        job, count = current_job(), len(bounds) - 1
        job.used_cluster = True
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
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):  # those that matter are errors
            return _ImpatientClient(target, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise ArgumentError(f'"{address}" is not an address such as "tcp://127.0.0.1:8786": {error}') from None
    except Exception as error:
        cause = "nothing answers there" if isinstance(error, OSError) else "what answers there is no Dask scheduler"
        raise ClusterError(
            f'The cluster "{address}" cannot be reached: {cause}. Is "dask scheduler" running?'
        ) from error
