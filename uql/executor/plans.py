"""Runs a plan against a session: on one snapshot, committing a new one or nothing."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from uql.executor.chunks import held
from uql.executor.commits.database import Graphset
from uql.executor.context import Context
from uql.executor.reads.algorithms import start_run
from uql.executor.returned import Returned
from uql.executor.session import Session
from uql.executor.shortcuts.algorithm_runs import all_rows
from uql.executor.streams import Profile, run_block
from uql.planner.stages import AlgorithmSite
from uql.planner.steps import Block, Command, Compute, Plan, Search
from uql.values.batch import ONE_ROW
from uql.values.convert import concat, from_python, from_user
from uql_engine import arrays


def execute(session: Session, plan: Plan, graphset: Graphset, context: Context) -> list[Returned]:
    """If the plan writes, the caller holds the write lock, and has since it read `graphset`."""
    body, source = plan.body, context.source
    if plan.writes:
        session.ledger.require_writable()
    if plan.mode == "explain":
        steps = body.steps if isinstance(body, Block) else [body]
        return _rows({"_explain": [{"step": step.describe(source)} for step in steps]})
    profile = Profile() if plan.mode == "profile" else None
    if isinstance(body, Block):
        returned = _query(body, context, profile)
        if context.graph is not graphset.graph:
            session.commit(graphset.id, context.graph)
        timed = [(step, profile.rows[step], profile.seconds.get(step, 0.0)) for step in body.steps] if profile else []
        rows = [{"step": step.describe(source), "rows": count, "seconds": seconds} for step, count, seconds in timed]
    else:
        from uql.executor.commands.dispatch import run_command

        started = time.perf_counter()
        with source.blame(body.span if isinstance(body, Command) else body.site.span):
            items = (
                run_command(session, body, graphset, context)
                if isinstance(body, Command)
                else {"_task": [session.tasks.start(body, graphset, context)]}
            )
        returned, seconds = _rows(items), time.perf_counter() - started
        rows = [{"step": body.describe(source), "rows": sum(map(len, items.values())), "seconds": seconds}]
    return returned + _rows({"_profile": rows}) if profile else returned


def _query(block: Block, context: Context, profile: Profile | None) -> list[Returned]:
    if profile is None and (site := _lone_algorithm(block)):
        run, item = start_run(site, ONE_ROW, context), block.items[0]
        with context.source.blame(site.span):
            return [Returned(item.name, all_rows(run), item.step, item.carried, run)]
    batches = {step: held(stream) for step, stream in run_block(block, context, None, profile).items()}
    returned = []
    for item in block.items:
        pieces = [batch.columns[item.slot] for batch in batches[item.step]]
        values = concat(pieces, rechunk=False) if pieces else arrays.nulls(0)
        returned.append(
            Returned(item.name, values, item.step, item.carried, context.runs.get(item.site) if item.site else None)
        )
    return returned


def _lone_algorithm(block: Block) -> AlgorithmSite | None:
    """Recognise `algo(...) as r return r`, which needs no streams."""
    match block:
        case Block(steps=[Search(optional=False)] | [Search(optional=False), Compute()], items=[item]):
            return item.site if item.site and item.site.call else None
    return None


def _rows(items: Mapping[str, list[dict[str, Any]]]) -> list[Returned]:
    return [Returned(name, from_python(from_user(rows)), name) for name, rows in items.items()]
