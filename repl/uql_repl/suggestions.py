"""The things that completion can offer, and how they are matched against a half-typed word."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import uql
from uql import language
from uql_repl.vocabulary import SYSTEM_PROPERTIES

KINDS = ("node", "edge")
_MOST_FILES = 500


class Suggestion(NamedTuple):
    """`name` is matched and shown; `text` is typed, if it is anything else."""

    name: str
    description: str = ""
    text: str = ""


class Offer(NamedTuple):
    """Suggestions that each replace the last `length` characters."""

    length: int
    suggestions: list[Suggestion]


def matching(candidates: Iterable[Suggestion], typed: str) -> list[Suggestion]:
    """Keep the names that start with `typed`, then those with a later part that does: `rank` finds `page_rank`."""
    typed = typed.lower()
    by_name: dict[str, Suggestion] = {}
    for candidate in candidates:
        by_name.setdefault(candidate.name, candidate)
    starting = [each for name, each in by_name.items() if name.lower().startswith(typed)]
    within = [each for name, each in by_name.items() if len(typed) > 1 and f"_{typed}" in name.lower()]
    return list(dict.fromkeys(starting + within))


def described(descriptions: Mapping[str, str], suffix: str = "") -> Iterator[Suggestion]:
    return (Suggestion(name, description, name + suffix) for name, description in descriptions.items())


def named(name: str, description: str = "") -> Suggestion:
    """Suggest a name of the user's, in backquotes if it needs them."""
    return Suggestion(name, description, language.quote_name(name))


def quoted(suggestions: Iterable[Suggestion]) -> Iterator[Suggestion]:
    return (each._replace(text=json.dumps(each.name, ensure_ascii=False)) for each in suggestions)


def algorithms(db: uql.Connection) -> Iterator[Suggestion]:
    return (Suggestion(name, db.describe(name).summary) for name in db.algorithms())


def graphsets(db: uql.Connection) -> Iterator[Suggestion]:
    return (Suggestion(row["name"], row["description"]) for row in db.execute("show().graph()").to_dict()["_graph"])


def projections(db: uql.Connection) -> Iterator[Suggestion]:
    return (Suggestion(name, "projection") for name in db.projections())


def tasks(db: uql.Connection, algorithm: str = "") -> Iterator[Suggestion]:
    """Yield the ids of the tasks, or of one algorithm's, the latest first."""
    for task in reversed(db.execute("show().task()").to_dict()["_task"]):
        if algorithm.lower() in ("", task["name"].lower()):
            yield Suggestion(str(task["id"]), f"{task['name']}, {task['status']}")


def algorithms_run(db: uql.Connection) -> Iterator[Suggestion]:
    rows = reversed(db.execute("show().task()").to_dict()["_task"])
    return (named(task["name"], f"task {task['id']}") for task in rows if task["status"] == "done")


def schemas(db: uql.Connection, kinds: Iterable[str]) -> Iterator[Suggestion]:
    catalogue = db.schema()
    kinds_by_name: dict[str, list[str]] = {}
    for kind in kinds:
        for name in catalogue[kind]:
            kinds_by_name.setdefault(name, []).append(kind)
    return (named(name, f"{' and '.join(found)} schema") for name, found in kinds_by_name.items())


def properties(db: uql.Connection, kinds: Iterable[str], schema: str | None = None) -> Iterator[Suggestion]:
    """Yield the custom properties of one schema, or of all."""
    catalogue = db.schema()
    for kind in kinds:
        for owner, types in catalogue[kind].items():
            if schema in (None, owner):
                yield from (named(name, f"{type_name} on {kind}s") for name, type_name in types.items())


def system_properties(kinds: Iterable[str]) -> Iterator[Suggestion]:
    for kind in kinds:
        yield from described(SYSTEM_PROPERTIES[kind])


def files(typed: str, suffix: str = "") -> Offer:
    """Complete the last part of a path, with folders and with the files whose names end in `suffix`."""
    folder, slash, start = typed.rpartition("/")
    try:
        with os.scandir(Path(folder + slash).expanduser()) as entries:
            wanted = (
                entry.name + "/" * entry.is_dir()
                for entry in entries
                if entry.name.lower().startswith(start.lower())
                and (start or not entry.name.startswith("."))
                and (entry.is_dir() or entry.name.endswith(suffix))
            )
            names = sorted(islice(wanted, _MOST_FILES))
    except (OSError, RuntimeError, ValueError):  # no such folder, no such user after ~, or no valid name
        names = []
    return Offer(len(start), [Suggestion(name) for name in names])
