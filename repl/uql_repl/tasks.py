"""Follows the tasks that `exec task` has left running in the background."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

import uql
from uql_repl.terminal import Messages

_RUNNING = ("pending", "computing", "writing")
_TASK_COLUMNS = {"id", "name", "params", "start", "totalTime", "result", "status", "progress"}
_POLL_SECONDS = 0.05
TaskRow = dict[str, Any]


class Tasks:
    """Leaving a `with` block waits for the tasks, whose files would otherwise be lost. Ctrl-C stops them."""

    def __init__(self, db: uql.Connection, messages: Messages) -> None:
        self._db = db
        self._messages = messages
        self.running: dict[int, str] = {}  # the algorithm of each task
        self.any_failed = False

    def __enter__(self) -> None:
        pass

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is not KeyboardInterrupt:
                self.wait()
        finally:
            if self.running:
                self._db.execute('stop().task("*")')

    def __str__(self) -> str:
        return ", ".join(f"{name} (task {number})" for number, name in self.running.items())

    def watch(self, result: uql.Result) -> None:
        """Follow the tasks that a statement's result shows as running."""
        if "_task" in result and is_task_list(result["_task"]):
            self.running |= _running(result["_task"])

    def take_ended(self) -> list[TaskRow]:
        """Return the tasks that have ended since the last look."""
        if not self.running:
            return []
        tasks = [task for task in self._db.execute("show().task()")["_task"] if task["id"] in self.running]
        self.running = _running(tasks)
        return [task for task in tasks if task["id"] not in self.running]

    def announce(self, ended: list[TaskRow]) -> None:
        for task in ended:
            title = f"Task {task['id']} ({task['name']})"
            if task["status"] == "failed":
                self.any_failed = True
                self._messages.error(uql.Error(f"{title} failed: {task['result']['error']}"))
            elif task["status"] == "stopped":
                self._messages.say(f"{title} was stopped.")
            else:
                self._messages.say(f"{title} is done.")
                for warning in task["result"].get("warnings") or ():
                    self._messages.warn(warning)

    def wait(self) -> None:
        self.announce(self.take_ended())
        if self.running:
            self._messages.say(f"Waiting for {self}. Ctrl-C stops the work.")
        while self.running:
            time.sleep(_POLL_SECONDS)
            self.announce(self.take_ended())


def is_task_list(table: uql.Table) -> bool:
    return set(table.columns) >= _TASK_COLUMNS


def _running(tasks: Iterable[TaskRow]) -> dict[int, str]:
    return {task["id"]: task["name"] for task in tasks if task["status"] in _RUNNING}
