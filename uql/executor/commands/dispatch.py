"""Hands each command to the module that carries it out."""

from __future__ import annotations

from typing import Any

from uql.executor.commands import transfers
from uql.executor.commands.definitions import define
from uql.executor.commands.listings import listing
from uql.executor.commands.pictures import draw
from uql.executor.commits.database import Graphset
from uql.executor.context import Context
from uql.executor.session import Session
from uql.planner.steps import Command


def run_command(
    session: Session, command: Command, graphset: Graphset, context: Context
) -> dict[str, list[dict[str, Any]]]:
    items: dict[str, list[dict[str, Any]]] = {}
    if command.verb == "show":
        for method in command.methods:
            if method.name == "task":
                items["_task"] = session.tasks.rows(method)
            else:
                items |= listing(method, session.database, graphset, session.registry)
    elif command.verb in ("stop", "clear"):
        session.tasks.stop_or_clear(command.verb, command.methods)
    elif command.verb == "load":
        graph, items["_load"] = transfers.load(command, graphset.graph, session.folder)
        session.commit(graphset.id, graph)
    elif command.verb == "algo_dv":
        items["_picture"] = draw(command, session.tasks, session.folder, context.source)
    elif command.verb == "export":
        items["_export"] = transfers.export(command, graphset.graph, session.folder)
    else:
        session.ledger.publish(define(command, session.database, graphset.id, context.source))
        if graphset.id not in session.database.graphsets:
            context.job.warn(f'The graphset in use, "{graphset.name}", was dropped. Now "default" is in use.')
    return items
