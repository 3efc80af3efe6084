"""One connection's database, and how a plan runs against it: on one snapshot, committing a new one or nothing."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import polars as pl

from uql.executor.chunks import held
from uql.executor.commands import transfers
from uql.executor.commands.definitions import define
from uql.executor.commands.listings import listing
from uql.executor.commands.pictures import draw
from uql.executor.commits.database import Database, Graphset
from uql.executor.commits.ledger import Ledger
from uql.executor.context import Context
from uql.executor.streams import Profile, run_block
from uql.executor.tasks.book import TaskBook
from uql.planner.steps import Block, Command, Plan
from uql.values.convert import concat, from_python, from_user
from uql.values.presenting import BARE, Carried
from uql_engine import arrays
from uql_engine.catalog.registry import Registry
from uql_engine.catalog.run import Run
from uql_engine.formats.writing import OutputFolder
from uql_engine.graph.snapshot import Graph


class Returned(NamedTuple):
    """One item of a result. Items with the same `stream` line up row by row; `run` made them, if an algorithm did."""

    name: str
    values: pl.Series
    stream: object
    carried: Carried = BARE
    run: Run | None = None


class Session:
    def __init__(self, folder: OutputFolder, ledger: Ledger | None = None) -> None:
        self.folder, self.ledger = folder, ledger or Ledger()
        self.registry = Registry()
        self.tasks = TaskBook(self.ledger, folder)
        self.write_lock = self.ledger.write_lock
        self.graphset_id = 0

    @property
    def database(self) -> Database:
        return self.ledger.current

    @property
    def graphset(self) -> Graphset:
        graphsets = self.ledger.current.graphsets
        return graphsets.get(self.graphset_id, graphsets[0])

    def commit(self, graphset_id: int, graph: Graph) -> None:
        self.ledger.publish(self.database.with_graph(graphset_id, graph))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.write_lock:
            in_use = self.graphset_id
            try:
                with self.ledger.transaction():
                    yield
            finally:
                if self.graphset_id >= self.database.next_id:  # its creation was undone, so its id will come again
                    self.graphset_id = in_use

    def close(self) -> None:
        """Wait for the tasks. If that is interrupted, stop them."""
        try:
            self.tasks.wait()
        finally:
            self.tasks.stop_all()
            self.ledger.close()

    def execute(self, plan: Plan, graphset: Graphset, context: Context) -> list[Returned]:
        """If the plan writes, the caller holds the write lock, and has since it read `graphset`."""
        body, source = plan.body, context.source
        if plan.writes:
            self.ledger.require_writable()
        if plan.mode == "explain":
            steps = body.steps if isinstance(body, Block) else [body]
            return _rows({"_explain": [{"step": step.describe(source)} for step in steps]})
        profile = Profile() if plan.mode == "profile" else None
        if isinstance(body, Block):
            returned = _query(body, context, profile)
            if context.graph is not graphset.graph:
                self.commit(graphset.id, context.graph)
            timed = (
                [(step, profile.rows[step], profile.seconds.get(step, 0.0)) for step in body.steps] if profile else []
            )
            rows = [
                {"step": step.describe(source), "rows": count, "seconds": seconds} for step, count, seconds in timed
            ]
        else:
            started = time.perf_counter()
            with source.blame(body.span if isinstance(body, Command) else body.site.span):
                items = (
                    self._command(body, graphset, context)
                    if isinstance(body, Command)
                    else {"_task": [self.tasks.start(body, graphset, context)]}
                )
            returned, seconds = _rows(items), time.perf_counter() - started
            rows = [{"step": body.describe(source), "rows": sum(map(len, items.values())), "seconds": seconds}]
        return returned + _rows({"_profile": rows}) if profile else returned

    def _command(self, command: Command, graphset: Graphset, context: Context) -> dict[str, list[dict[str, Any]]]:
        items: dict[str, list[dict[str, Any]]] = {}
        if command.verb == "show":
            for method in command.methods:
                if method.name == "task":
                    items["_task"] = self.tasks.rows(method)
                else:
                    items |= listing(method, self.database, graphset, self.registry)
        elif command.verb in ("stop", "clear"):
            self.tasks.stop_or_clear(command.verb, command.methods)
        elif command.verb == "load":
            graph, items["_load"] = transfers.load(command, graphset.graph, self.folder)
            self.commit(graphset.id, graph)
        elif command.verb == "algo_dv":
            items["_picture"] = draw(command, self.tasks, self.folder, context.source)
        elif command.verb == "export":
            items["_export"] = transfers.export(command, graphset.graph, self.folder)
        else:
            self.ledger.publish(define(command, self.database, graphset.id, context.source))
            if graphset.id not in self.database.graphsets:
                context.job.warn(f'The graphset in use, "{graphset.name}", was dropped. Now "default" is in use.')
        return items


def _query(block: Block, context: Context, profile: Profile | None) -> list[Returned]:
    batches = {step: held(stream) for step, stream in run_block(block, context, None, profile).items()}
    returned = []
    for item in block.items:
        pieces = [batch.columns[item.slot] for batch in batches[item.step]]
        values = concat(pieces, rechunk=False) if pieces else arrays.nulls(0)
        returned.append(
            Returned(item.name, values, item.step, item.carried, context.runs.get(item.site) if item.site else None)
        )
    return returned


def _rows(items: Mapping[str, list[dict[str, Any]]]) -> list[Returned]:
    return [Returned(name, from_python(from_user(rows)), name) for name, rows in items.items()]
