"""The `algo_dv()` statement."""

from __future__ import annotations

from typing import Any

from uql.executor.commands.arguments import arguments
from uql.executor.tasks.book import TaskBook
from uql.planner.steps import Command
from uql.values.source import Source
from uql_engine.errors import ArgumentError
from uql_engine.formats.writing import OutputFolder
from uql_engine.runtime import current_job


def draw(command: Command, tasks: TaskBook, folder: OutputFolder, source: Source) -> list[dict[str, Any]]:
    from uql_engine.pictures.page import Look, Page  # SciPy takes a while to import

    head, task, *params = command.methods
    with source.blame(params[0].span if params else command.span):
        given = (arguments(params[0], "{options}?")[0] if params else None) or {}
        look = Look.of(given, others=("filename", "overwrite"))
        name, overwrite = given.get("filename"), given.get("overwrite")
        if not isinstance(name, str | None):
            raise ArgumentError('"filename" takes a name in quotes.')
        if overwrite not in (None, False, True):
            raise ArgumentError('"overwrite" takes true or false.')
    with source.blame(task.span):
        (number,) = task.arguments
        if type(number) is not int:
            raise ArgumentError("id() takes the number of a task. show().task() lists the tasks.")
        scene = tasks.scene(number, str(head.arguments[0]))
    name = f"{scene.title}_{number}.html" if name is None else name
    page = Page(scene, look)
    page.write(folder, name, overwrite=bool(overwrite))
    path = folder.target(name, overwrite=True)
    current_job().messages.append(f"Drew {path.as_uri()}\n{page.note}".rstrip())
    return [{"file": str(path), "dots": len(page.scene.names), "note": page.note or None}]
