"""`connect()`, and the checks of its options."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from uql.connection import Connection
from uql.executor.commits.ledger import Ledger
from uql.executor.files import NoFiles
from uql.executor.session import Session
from uql.file_paths import FilePath, resolved
from uql_engine.errors import ArgumentError, ClusterError
from uql_engine.formats.writing import OutputFolder
from uql_engine.runtime import Progress
from uql_engine.runtime.job import available_threads
from uql_engine.runtime.memory import default_limit, parse_size

if TYPE_CHECKING:
    from uql_engine.cluster.attaching import Cluster

_MOST_THREADS = 256


def connect(
    path: FilePath | None = None,
    *,
    read_only: bool = False,
    files: bool = True,
    memory_limit: int | str | None = None,
    threads: int | None = None,
    output_dir: FilePath | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    cluster: Any = None,
) -> Connection:
    """Open the database in the folder `path`, creating it if there is none. Without a path, it is in memory.

    A database has one writer, and any number of `read_only` connections beside it. With `files=False`, statements
    cannot read or write files. Otherwise they write only under `output_dir`, by default the working directory.
    `memory_limit`, in bytes or as in "4 GB", bounds what one statement may build; by default, half of the memory.
    `threads` is how many an algorithm may use; by default, one per core. `on_progress` is called often in long work.
    `cluster` is the address of a Dask scheduler, or a Dask client. Only attach one that you trust.
    """
    if threads is not None and (type(threads) is not int or threads < 1):
        raise ArgumentError(f"threads takes an integer of 1 or more, not {threads!r}.")
    for name, flag in (("read_only", read_only), ("files", files)):
        if not isinstance(flag, bool):
            raise ArgumentError(f"{name} takes True or False, not {flag!r}.")
    limit = default_limit() if memory_limit is None else parse_size(memory_limit, "memory_limit")
    folder = (OutputFolder if files else NoFiles)(None if output_dir is None else resolved(output_dir))
    with ExitStack() as on_failure:
        if attached := _attached(cluster, folder):
            on_failure.callback(attached.close)
        session = Session(folder, _ledger(path, read_only))
        on_failure.pop_all()
    return Connection(session, min(threads or available_threads(), _MOST_THREADS), on_progress, limit, attached)


def _attached(target: Any, folder: OutputFolder) -> Cluster | None:
    if target is None:
        return None
    try:
        from uql_engine.cluster.attaching import Cluster
    except ModuleNotFoundError as error:
        raise ClusterError(f"A cluster needs {error.name}. Install it with: pip install 'uql-graph[cluster]'") from None
    return Cluster(target, folder)


def _ledger(path: FilePath | None, read_only: bool) -> Ledger:
    if path is None or str(path) == ":memory:":
        if read_only:
            raise ArgumentError("read_only=True needs the path of a stored database.")
        return Ledger()
    from uql.executor.commits.persistence import Storage  # SQLite and the file lock take a while to import

    return Ledger(Storage(resolved(path), read_only=read_only))
