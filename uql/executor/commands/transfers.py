"""The `load()` and `export()` statements."""

from __future__ import annotations

from typing import Any

from uql.executor.commands.arguments import arguments
from uql.executor.files import loaded, require_files
from uql.planner.steps import Command, Invocation
from uql_engine.errors import ArgumentError
from uql_engine.formats.writing import OutputFolder
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime import current_job


def load(command: Command, graph: Graph, folder: OutputFolder) -> tuple[Graph, list[dict[str, Any]]]:
    require_files(folder)
    schema, rows = None, []
    if command.methods[-1].name == "into":
        raise ArgumentError("load() needs .nodes(), .edges() or .graph() after into().")
    for method in command.methods:
        if method.name == "into":
            (schema,) = arguments(method, "@schema")
            continue
        graph, report = loaded(graph, folder, method.name, named_files(method), schema, given_options(method))
        current_job().messages.append(str(report))
        rows.append(report.row())
    return graph, rows


def export(command: Command, graph: Graph, folder: OutputFolder) -> list[dict[str, Any]]:
    from uql_engine.formats import exporting

    if len(command.methods) > 1:
        raise ArgumentError("export() writes one file. Use a statement for each.")
    method = command.methods[0]
    name, options = arguments(method, '"file"', "{options}?")
    return [exporting.export(graph, method.name, name, folder, options or {})]  # type: ignore[arg-type]


def named_files(method: Invocation) -> Any:
    names = method.arguments[0] if method.arguments else None
    is_list = isinstance(names, list) and names and all(isinstance(name, str) for name in names)
    return names if is_list else arguments(method, '"file"', "{options}?")[0]


def given_options(method: Invocation) -> dict[str, Any]:
    return arguments(method._replace(arguments=("", *method.arguments[1:])), '"file"', "{options}?")[1] or {}
