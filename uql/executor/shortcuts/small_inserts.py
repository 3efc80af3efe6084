"""Inserts a few plain records without streams, in a tenth of the time, and commits them as one small record.

Whatever needs a conversion or an error is left to `inserts.py`, which has the rules.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

import numpy as np

from uql.executor.commits.state import Backlog
from uql.executor.session import Session
from uql.planner.steps import Block, Insert, Plan
from uql.values import access, operators
from uql.values.convert import to_python
from uql.values.terms import Apply, Constant, Parameter, Term
from uql_engine.graph.additions import Addition

_MOST_RECORDS = 32
_LONGEST_TEXT, _LARGEST_CONSTANT = 2000, 1 << 14
_RANGES = {name: range(np.iinfo(name).min, np.iinfo(name).max + 1) for name in ("int32", "int64", "uint32", "uint64")}


class _NotPlain(Exception):
    pass


def insert_directly(plan: Plan, parameters: Mapping[str, Any], session: Session) -> bool:
    """Run and commit the plan if it is only such an insert, and tell whether it was. Its schemas may have changed."""
    match plan.body:
        case Block(steps=[Insert(mode="insert") as step], items=[]) if plan.mode == "run":
            with session.write_lock:
                try:
                    records = _reader(step.records)(parameters)
                    if (backlog := session.ledger.state.backlog(session.graphset_id)) is None:
                        return False
                    addition = _addition(step, records if type(records) is list else [records], backlog)
                except _NotPlain:
                    return False
                session.ledger.add(backlog, addition)
                return True
    return False


@lru_cache(64)
def _reader(term: Term) -> Callable[[Mapping[str, Any]], Any]:
    """Return a function from the parameters to a term's value."""
    if isinstance(term, Parameter):
        return itemgetter(term.name)
    if isinstance(term, Constant) and term.value.estimated_size() < _LARGEST_CONSTANT:
        value = to_python(term.value)[0]
        return lambda _: value
    if isinstance(term, Apply) and term.operation is operators.MAKE_LIST and len(term.arguments) <= _MOST_RECORDS:
        members = list(map(_reader, term.arguments))
        return lambda parameters: [read(parameters) for read in members]
    if isinstance(term, Apply) and isinstance(run := term.operation.run, partial) and run.func is access.make_object:
        entries = list(zip(run.args[0], map(_reader, term.arguments), strict=True))
        return lambda parameters: {key: read(parameters) for key, read in entries}
    raise _NotPlain


def _addition(step: Insert, records: list[Any], backlog: Backlog) -> Addition:
    elements = backlog.graph.elements(step.kind)
    room = elements.room - backlog.added(step.kind)
    if step.schema not in elements.schemas:
        raise _NotPlain
    if not 0 < len(records) <= min(room, _MOST_RECORDS) or any(type(record) is not dict for record in records):
        raise _NotPlain
    names: list[Any]
    if step.kind == "node":
        naming, names = {"_id"}, [_id(record.get("_id")) for record in records]
        if len(set(names)) < len(names) or any(backlog.find_id(name) is not None for name in names):
            raise _NotPlain
    else:
        naming = {"_from", "_to"}
        names = [[backlog.find_id(_id(record.get(key))) for key in ("_from", "_to")] for record in records]
        if any(None in ends for ends in names):
            raise _NotPlain
    declared = elements.schema(step.schema).properties
    keys = {key for record in records for key in record} - naming
    if not keys <= declared.keys():
        raise _NotPlain
    properties = {key: [_stored(record.get(key), declared[key].type) for record in records] for key in keys}
    return Addition(step.kind, step.schema, names, properties)


def _id(value: Any) -> str:
    if type(value) not in (str, int):
        raise _NotPlain
    return str(value)


def _stored(value: Any, type_name: str) -> Any:
    match value, type_name:
        case (None, _) | (bool(), "bool") | (float(), "double"):
            return value
        case (str(), "string" | "text") if len(value) <= _LONGEST_TEXT:
            return value
        case (int(), "double") if type(value) is int:
            return float(value)
        case (int(), _) if type(value) is int and value in _RANGES.get(type_name, ()):
            return value
        case (datetime(), "datetime"):
            return value.isoformat()
    raise _NotPlain
