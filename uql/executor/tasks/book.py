"""Tasks: one for each `write()` of an algorithm. A task's results and its last row are one commit."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct, field
from msgspec.structs import replace

from uql.executor.commits.database import MOST_TASK_RECORDS, Graphset
from uql.executor.commits.ledger import Ledger
from uql.executor.context import Context
from uql.executor.reads.algorithms import reads_files, start_run
from uql.executor.tasks.late_writes import landed
from uql.executor.tasks.rows import RUNNING, Row, abandoned, plain, selected, shown
from uql.planner.steps import Invocation, Task
from uql.values.batch import ONE_ROW
from uql_engine.catalog.writeback import PropertyValues, property_values, write_files
from uql_engine.errors import ArgumentError, CancelledError, DataError, Error, UnknownNameError
from uql_engine.formats.writing import OutputFolder, TextOptions, check_table_name
from uql_engine.graph.column import Growable
from uql_engine.graph.snapshot import Graph
from uql_engine.pictures.results import NOTHING_TO_DRAW, Sketch
from uql_engine.pictures.scene import Scene
from uql_engine.runtime import Job

_STOP_SECONDS = 2.0  # how long `stop()` waits to see its tasks end
_POLL_SECONDS = 0.1  # under the signal handler of Polars, Ctrl-C does not end a wait that has no timeout


class _Running(Struct, eq=False):
    """`baseline` is the graph that the task reads, plus the results of earlier tasks that have landed since."""

    task: Task
    job: Job
    graphset_id: int
    graphset_name: str
    baseline: Graph
    row: Row
    scene: Growable | None = None
    started: float = field(default_factory=time.perf_counter)
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def id(self) -> int:
        return self.row["id"]

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def current_row(self) -> Row:
        latest = self.job.progress
        return self.row | {"progress": min(latest.done / latest.total, 1.0) if latest and latest.total else None}

    def last_row(self, status: str, result: Row) -> Row:
        ending = {"totalTime": self.seconds, "result": result, "status": status}
        return self.row | ending | {"progress": 1.0 if status == "done" else None}


class _TaskThread(threading.Thread):
    """Python waits for it as it exits."""


class TaskBook:
    def __init__(self, ledger: Ledger, folder: OutputFolder) -> None:
        self._ledger, self._folder = ledger, folder
        self._running: dict[int, _Running] = {}
        self._unsaved: dict[int, Row] = {}  # of ended tasks, where the database is read-only or the commit failed
        self._unsaved_scenes: dict[int, Growable] = {}
        self._last_id = 0
        self._id_lock = threading.Lock()

    def start(self, task: Task, graphset: Graphset, context: Context) -> Row:
        """Return the task's last row, or its first if it runs in the background."""
        if task.properties:
            self._ledger.require_writable()
        with self._id_lock:
            self._last_id = number = max(self._last_id + 1, self._ledger.current.next_task)
        job = _background_job(context.job) if task.background else context.job
        running = _Running(task, job, graphset.id, graphset.name, context.graph, _first_row(number, task))
        if not task.background:
            return shown(self._run(running, context))
        self._ledger.require_no_transaction("exec task")
        first = running.row
        with self._ledger.write_lock:
            if not self._ledger.read_only:  # so that it shows as failed after a crash
                self._ledger.publish(self._ledger.current.with_task(first))
            _TaskThread(target=self._run_unattended, args=(running, context), name=f"uql task {number}").start()
            self._running[number] = running  # it cannot have ended yet, which takes the lock
        return shown(first)

    def rows(self, method: Invocation) -> list[Row]:
        return [shown(row) for row in selected(self._all_rows(), method)]

    def stop_or_clear(self, verb: str, methods: Sequence[Invocation]) -> None:
        numbers = {row["id"] for method in methods for row in self._named(verb, method)}
        (self._stop if verb == "stop" else self._clear)(numbers)

    def wait(self, number: int | None = None) -> None:
        if number is not None and not any(row["id"] == number for row in self._all_rows()):
            raise UnknownNameError(f"There is no task {number!r}.")
        for running in list(self._running.values()):
            if number in (None, running.id):
                self._ledger.require_no_transaction("Waiting for a task")
                while not running.ended.wait(_POLL_SECONDS):
                    pass

    def scene(self, number: int, name: str) -> Scene:
        """Return what a finished task of the algorithm `name` has kept for its picture."""
        row = next((row for row in self._all_rows() if row["id"] == number), None)
        if row is None:
            raise UnknownNameError(f"There is no task {number}. show().task() lists the tasks.")
        if row["name"].lower() != name.lower():
            raise ArgumentError(f"Task {number} ran {row['name']}, not {name}.")
        if row["status"] != "done":
            raise DataError(f'Task {number} has no result to draw: its status is "{row["status"]}".')
        packed = (self._unsaved_scenes if number in self._unsaved else self._ledger.current.scenes).get(number)
        if packed is None:
            raise DataError(f"The result of task {number} ({row['name']}) cannot be drawn. {NOTHING_TO_DRAW}")
        return Scene.unpacked(packed.values)

    def stop_all(self) -> None:
        self._stop(set(self._running))

    def _all_rows(self) -> list[Row]:
        """A task that ends is first recorded and then ceases to be running, so reading in reverse misses none."""
        running = {number: each.current_row() for number, each in list(self._running.items())}
        unsaved, stored, storage = dict(self._unsaved), self._ledger.current.tasks, self._ledger.storage
        if storage and any(row["status"] in RUNNING for row in stored.values()) and not storage.has_writer():
            stored = abandoned(stored)
        return [row for _, row in sorted({**stored, **running, **unsaved}.items())]

    def _named(self, verb: str, method: Invocation) -> list[Row]:
        if not method.arguments:
            raise ArgumentError(f'{verb}().task() takes an id, "*", or "name", "status".')
        rows = selected(self._all_rows(), method)
        if not rows and isinstance(method.arguments[0], int):
            raise UnknownNameError(f"There is no task {method.arguments[0]}.")
        return rows

    def _stop(self, numbers: set[int]) -> None:
        if any(row["id"] in numbers - self._running.keys() and row["status"] in RUNNING for row in self._all_rows()):
            self._ledger.require_writable()  # it is the writer's
        stopped = [running for running in list(self._running.values()) if running.id in numbers]
        for running in stopped:
            running.job.cancelled = True
        deadline = time.monotonic() + (0 if self._ledger.in_transaction else _STOP_SECONDS)
        for running in stopped:
            running.ended.wait(max(deadline - time.monotonic(), 0))

    def _clear(self, numbers: set[int]) -> None:
        with self._ledger.write_lock:
            numbers, database = numbers - self._running.keys(), self._ledger.current
            if numbers & database.tasks.keys():
                kept = {number: row for number, row in database.tasks.items() if number not in numbers}
                self._ledger.publish(database.with_tasks(kept))
            for number in numbers:
                self._unsaved.pop(number, None)
                self._unsaved_scenes.pop(number, None)

    def _run_unattended(self, running: _Running, context: Context) -> None:
        with running.job, suppress(BaseException):  # the task's row tells of a failure
            self._run(running, replace(context, job=running.job))

    def _run(self, running: _Running, context: Context) -> Row:
        try:
            self._running[running.id] = running
            with context.source.blame(running.task.site.span):
                return self._finish(running, *self._compute(running, context))
        except BaseException as error:
            self._fail(running, error)
            raise
        finally:
            self._running.pop(running.id, None)
            running.ended.set()

    def _compute(self, running: _Running, context: Context) -> tuple[Row, list[PropertyValues]]:
        task = running.task
        for name in task.files.values():  # a bad name should not wait for the computation
            check_table_name(name)
            self._folder.target(name, overwrite=task.file_options.get("overwrite", False))
        if task.properties and reads_files(task.site, context):
            raise ArgumentError("The nodes of a projection of files are not in the graph. Write the results to a file.")
        running.row = running.row | {"status": "computing"}
        run = start_run(task.site, ONE_ROW, context)
        sketch = Sketch(run)
        statistics = plain(dict(run.stats))
        running.row = running.row | {"engineTime": running.seconds, "status": "writing"}
        running.job.report()
        write_files(run, task.files, self._folder, TextOptions(**task.file_options))
        written = property_values(run, task.properties)
        if running.job.spreads and not running.job.used_cluster:
            running.job.warn("This task ran on this machine. Only work that splits by source goes to the cluster.")
        if scene := sketch.cheap_scene():
            running.scene = Growable(scene.packed())
        return statistics, written

    def _finish(self, running: _Running, statistics: Row, written: list[PropertyValues]) -> Row:
        """Put the results on the graph as it is now."""
        with self._ledger.write_lock:
            database = self._ledger.current
            if written:
                running.job.check()
                if running.graphset_id not in database.graphsets:
                    raise DataError(f'The graphset "{running.graphset_name}" was dropped while the task ran.')
                graph, notes = landed(written, running.baseline, database.graphsets[running.graphset_id].graph)
                database = database.with_graph(running.graphset_id, graph)
                for note in notes:
                    running.job.warn(note)
            lists = {
                "files": list(running.task.files.values()),
                "properties": [each.property.name for each in written],
                "warnings": list(running.job.warnings),
            }
            row = running.last_row("done", statistics | {key: names for key, names in lists.items() if names})
            if self._ledger.read_only:
                if running.scene is not None:
                    self._unsaved_scenes[running.id] = running.scene
                self._unsaved[running.id] = row
                if len(self._unsaved) > MOST_TASK_RECORDS:
                    del self._unsaved[oldest := min(self._unsaved)]
                    self._unsaved_scenes.pop(oldest, None)
                return row
            baselines = self._later_baselines(running, written)
            self._ledger.publish(database.with_task(row, running.scene))
            for later, baseline in baselines.items():
                later.baseline = baseline
            return row

    def _later_baselines(self, running: _Running, written: list[PropertyValues]) -> dict[_Running, Graph]:
        """A task that began later must not take these results for newer writes than its own."""
        return {
            later: landed(written, running.baseline, later.baseline)[0]
            for later in list(self._running.values())
            if later.id > running.id and later.graphset_id == running.graphset_id and later.task.properties
        }

    def _fail(self, running: _Running, error: BaseException) -> None:
        interrupted = isinstance(error, KeyboardInterrupt)
        cause = "Interrupted." if interrupted else error.message if isinstance(error, Error) else repr(error)
        status = "stopped" if interrupted or isinstance(error, CancelledError) else "failed"
        row = running.last_row(status, {"error": cause.encode(errors="replace").decode()})
        with self._ledger.write_lock, Job():  # the task's own job may have been cancelled
            database = self._ledger.current
            if self._ledger.read_only or database.tasks.get(running.id, running.row)["status"] in RUNNING:
                try:
                    self._ledger.publish(database.with_task(row))
                except Error:
                    self._unsaved[running.id] = row


def _background_job(job: Job) -> Job:
    return Job(job.threads, memory_limit=job.memory_limit, cluster=job.cluster, spreads=job.cluster is not None)


def _first_row(number: int, task: Task) -> Row:
    call = task.site.call
    return {
        "id": number,
        "name": task.site.algorithm.name,
        "params": plain({each.given_as: each.value for each in call.given.values()} if call else {}),
        "start": datetime.now(UTC).replace(tzinfo=None).isoformat(),
        "engineTime": None,
        "totalTime": None,
        "result": None,
        "status": "pending",
        "progress": None,
    }


def _wait_for_all() -> None:
    for thread in threading.enumerate():
        while isinstance(thread, _TaskThread) and thread.is_alive():
            thread.join(_POLL_SECONDS)


# `atexit` would be too late: by then the thread pool that tasks compute on takes no more work.
with suppress(RuntimeError):  # Python is already exiting
    threading._register_atexit(_wait_for_all)  # type: ignore[attr-defined]
