"""What the planner can tell of a value before any row exists."""

from __future__ import annotations

from collections.abc import Iterable

from uql.values.terms import UNKNOWN, Constant, Holds, Term

NODE, EDGE, PATH = Holds("node"), Holds("edge"), Holds("path")
ELEMENT = {"node": NODE, "edge": EDGE}
ID_TEXT = Holds("id")  # an integer that meets it is read as text


def shared_by(choices: Iterable[Term]) -> Holds:
    """What is known of a value that may be any of these. A null rules nothing out."""
    known = {term.holds for term in choices if not (isinstance(term, Constant) and term.value.null_count())}
    return known.pop() if len(known) == 1 else UNKNOWN


def of_call(function: str, arguments: tuple[Term, ...]) -> Holds:
    """What is known of the result of a function or an aggregate."""
    match function:
        case "pnodes" | "pedges":
            return Holds("list", NODE if function == "pnodes" else EDGE)
        case "collect":
            return Holds("list", arguments[0].holds)
        case "head":
            return arguments[0].holds.member or UNKNOWN
        case "min" | "max" | "intersection" | "difference":
            return arguments[0].holds
        case "coalesce" | "ifnull" | "listunion":
            return shared_by(arguments)
        case "append" if arguments[0].holds.member == arguments[1].holds:
            return arguments[0].holds
    return UNKNOWN
