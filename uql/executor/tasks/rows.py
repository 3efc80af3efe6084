"""The rows of `show().task()`. They hold only what JSON can, so that they read the same after reopening."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from uql.values.convert import from_user
from uql_engine.errors import ArgumentError, unknown_name

if TYPE_CHECKING:
    from uql.planner.steps import Invocation

Row = dict[str, Any]

RUNNING = ("pending", "computing", "writing")
STATUSES = (*RUNNING, "stopped", "failed", "done")


def plain(value: Any) -> Any:
    """Times become text."""
    return json.loads(json.dumps(from_user(value), default=str))


def shown(row: Row) -> Row:
    return row | {"start": datetime.fromisoformat(row["start"])}


def abandoned(rows: Mapping[int, Row]) -> dict[int, Row]:
    """Mark as failed the tasks that were running in a process that is gone."""
    failure = {"status": "failed", "result": {"error": "The process that ran this task ended before it did."}}
    return {number: row | failure if row["status"] in RUNNING else row for number, row in rows.items()}


def selected(rows: list[Row], method: Invocation) -> list[Row]:
    match method.arguments:
        case () | ("*",):
            return rows
        case (int(number),) if not isinstance(number, bool):
            return [row for row in rows if row["id"] == number]
        case (str(name),) | (str(name), "*"):
            return [row for row in rows if name.lower() in ("*", row["name"].lower())]
        case (str(name), str(status)):
            if status.lower() not in STATUSES:
                raise unknown_name("task status", status, STATUSES)
            named = selected(rows, method._replace(arguments=(name,)))
            return [row for row in named if row["status"] == status.lower()]
    raise ArgumentError('task() takes an id, "*", or "name", "status".')
