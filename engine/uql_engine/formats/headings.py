"""What a column's heading says: a property's name and type, or a role such as the start of an edge."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from uql_engine.graph.schema import SCALAR_TYPES

ID, FROM, TO, UUID, SCHEMA, DIRECTED = "_id", "_from", "_to", "_uuid", "_schema", "_directed"
FROM_UUID, TO_UUID, IGNORED = "_from_uuid", "_to_uuid", "ignored"

_ROLES = {
    **{role: role for role in (ID, FROM, TO, UUID, SCHEMA, DIRECTED, FROM_UUID, TO_UUID)},
    "~id": ID,
    "~from": FROM,
    "~to": TO,
    "~label": SCHEMA,
}
_ROLE_SUFFIXES = {"ID": ID, "START_ID": FROM, "END_ID": TO, "LABEL": SCHEMA, "TYPE": SCHEMA, "IGNORE": IGNORED}
# Other tools write `int` and `float` for any whole or real number, so those get the types that lose nothing.
TYPE_WORDS = {
    **{name: name for name in SCALAR_TYPES},
    **dict.fromkeys(("int", "integer", "long", "short", "byte"), "int64"),
    **dict.fromkeys(("date", "localdatetime"), "datetime"),
    "float": "double",
    "float32": "float",
    "boolean": "bool",
    "char": "string",
}
_SUFFIXED = re.compile(r"(?s)(?P<name>.*):\s*(?P<word>\w+)(?:\((?P<space>[^()]*)\))?(?P<list>\[\])?")

_START_WORDS = ("src", "source", "from")
_END_WORDS = ("dst", "target", "to", "dest", "destination", "tgt", "trg")
_END_PAIRS = (
    *zip(_START_WORDS, _END_WORDS, strict=False),
    ("origin", "destination"),
    ("origin", "dest"),
    ("node1id", "node2id"),  # as in algorithms' results, where `node1` is a `_uuid`
    ("node1", "node2"),
)
_ID_WORDS = ("id", "nodeid", "node", "vertexid", "vertex")


class Heading(NamedTuple):
    """`name` is empty for a column that is no property. `space` is the set within which its ids are unique."""

    text: str
    name: str
    type: str | None = None
    role: str | None = None
    space: str | None = None


def parse_heading(text: str) -> Heading:
    if role := _ROLES.get(text.lower()):
        return Heading(text, "", role=role)
    if parts := _SUFFIXED.fullmatch(text):
        name, word = parts["name"].strip(), parts["word"]
        if role := _ROLE_SUFFIXES.get(word if name and word.upper() in ("LABEL", "TYPE") else word.upper()):
            return Heading(text, name if role == ID else "", role=role, space=parts["space"])
        if name and (type_name := TYPE_WORDS.get(word.lower())):
            role = _ROLES.get(name.lower())
            return Heading(text, "" if role else name, type_name + (parts["list"] or ""), role)
    return Heading(text, text.removeprefix("~"))


def typed_heading(name: str, type_name: str) -> str:
    """The reverse of `parse_heading`, for a property."""
    return f"{name}:{type_name.replace('float', 'float32')}"


def folded(name: str) -> str:
    """Drop the differences between `Source ID`, `source_id` and `sourceId`."""
    return re.sub(r"[\W_]", "", name).casefold()


def find_ends(headings: Sequence[Heading]) -> tuple[int | None, int | None]:
    """Return the columns whose headings say that they hold the starts and the ends of edges."""
    roles = [heading.role for heading in headings]
    for start, end in ((FROM, TO), (FROM_UUID, TO_UUID)):
        if start in roles and end in roles:
            return roles.index(start), roles.index(end)
    names = [folded(heading.name or heading.text) for heading in headings]
    stems = [re.sub(r"(?:node|vertex)?(?:id)?$", "", name, count=1) for name in names]
    for spellings in (names, stems):
        for start, end in _END_PAIRS:
            if start in spellings and end in spellings:
                return spellings.index(start), spellings.index(end)
    # Further right, `start` and `end` are as often times, and a lone `source` says where a fact came from.
    stems = ["" if at > 1 and name in ("start", "end") else stems[at] for at, name in enumerate(names)]
    found = _first_of((*_START_WORDS, "start"), stems), _first_of((*_END_WORDS, "end"), stems)
    if None not in found:
        return found
    return _first_of(_START_WORDS, stems[:2]), _first_of(_END_WORDS, stems[:2])


def find_id(headings: Sequence[Heading]) -> int | None:
    """Return the column whose heading says that it holds the ids of nodes."""
    roles = [heading.role for heading in headings]
    if ID in roles:
        return roles.index(ID)
    return _first_of(_ID_WORDS, [folded(heading.name) for heading in headings])


def _first_of(words: Sequence[str], names: list[str]) -> int | None:
    return next((names.index(word) for word in words if word in names), None)
