"""Task records: one for each `write()` of an algorithm."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any

from uql.executor.algorithms import start_run
from uql.executor.context import Context
from uql.planner.steps import Invocation, Task
from uql.values.batch import ONE_ROW
from uql_engine.catalog.writeback import PropertyValues, property_values, write_files
from uql_engine.errors import ArgumentError, CancelledError, Error, UnknownNameError, unknown_name
from uql_engine.formats.writing import OutputFolder, TextOptions
from uql_engine.runtime import Job

RUNNING = ("pending", "computing", "writing")
STATUSES = (*RUNNING, "stopped", "failed", "done")
Store = Callable[[list[PropertyValues]], list[str]]  # commits properties, and says which schemas it skipped


@dataclass
class TaskRecord:
    id: int
    task: Task
    job: Job
    start: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))
    status: str = "pending"
    result: dict[str, Any] | None = None
    engine_seconds: float | None = None
    total_seconds: float | None = None
    thread: threading.Thread | None = None

    def row(self) -> dict[str, Any]:
        site = self.task.site
        return {
            "id": self.id,
            "name": site.algorithm.name,
            "params": {each.given_as: each.value for each in site.call.given.values()} if site.call else {},
            "start": self.start,
            "engineTime": self.engine_seconds,
            "totalTime": self.total_seconds,
            "result": self.result,
            "status": self.status,
        }

    def run(self, context: Context, folder: OutputFolder, store: Store) -> None:
        task, started = self.task, time.perf_counter()
        try:
            with context.source.blame(task.site.span):
                for name in task.files.values():  # a bad name should not wait for the computation
                    folder.target(name, overwrite=task.file_options.get("overwrite", False))
                self.status = "computing"
                run = start_run(task.site, ONE_ROW, context)
                result = dict(run.stats)
                self.engine_seconds, self.status = time.perf_counter() - started, "writing"
                self.job.check()
                write_files(run, task.files, folder, TextOptions(**task.file_options))
                written = property_values(run, task.properties)
                for note in store(written) if written else ():
                    self.job.warn(note)
            lists = {"files": list(task.files.values()), "properties": [each.property.name for each in written]}
            lists["warnings"] = list(self.job.warnings)
            self.result, status = result | {key: names for key, names in lists.items() if names}, "done"
        except BaseException as error:
            status = "stopped" if isinstance(error, CancelledError | KeyboardInterrupt) else "failed"
            self.result = {"error": error.message if isinstance(error, Error) else repr(error)}
            if self.thread is None:
                raise
        finally:
            self.total_seconds, self.status = time.perf_counter() - started, status


class TaskBook:
    def __init__(self) -> None:
        self._records: dict[int, TaskRecord] = {}
        self._ids = count(1)

    def open(self, task: Task, job: Job) -> TaskRecord:
        record = TaskRecord(next(self._ids), task, job)
        self._records[record.id] = record
        return record

    def selected(self, method: Invocation) -> list[TaskRecord]:
        records = list(self._records.values())
        match method.arguments:
            case () | ("*",):
                return records
            case (int(number),):
                return [record for record in records if record.id == number]
            case (str(name),) | (str(name), "*"):
                return [record for record in records if name.lower() in ("*", record.task.site.algorithm.name.lower())]
            case (str(name), str(status)):
                if status.lower() not in STATUSES:
                    raise unknown_name("task status", status, STATUSES)
                named = self.selected(method._replace(arguments=(name,)))
                return [record for record in named if record.status == status.lower()]
        raise ArgumentError('task() takes an id, "*", or "name", "status".')

    def stop_or_clear(self, verb: str, method: Invocation) -> None:
        if not method.arguments:
            raise ArgumentError(f'{verb}().task() takes an id, "*", or "name", "status".')
        records = self.selected(method)
        if not records and isinstance(method.arguments[0], int):
            raise UnknownNameError(f"There is no task {method.arguments[0]}.")
        for record in records:
            if verb == "stop" and record.status in RUNNING:
                record.job.cancelled = True
            elif verb == "clear" and record.status not in RUNNING:
                self._records.pop(record.id, None)

    def wait(self, task_id: int | None = None) -> None:
        for record in list(self._records.values()):
            if record.thread is not None and task_id in (None, record.id):
                record.thread.join()
