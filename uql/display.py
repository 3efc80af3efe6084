"""Values as text for people."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import polars as pl

from uql.values.convert import unpack
from uql.values.kinds import kind_of
from uql.values.presenting import Carried, as_texts, compact_json, json_forms
from uql_engine.graph.schema import SYSTEM_PROPERTIES
from uql_engine.graph.snapshot import Graph

_WIDEST_CELL = 60
_SYSTEM_KEYS = frozenset({*SYSTEM_PROPERTIES["node"], *SYSTEM_PROPERTIES["edge"], "_schema"})


def display_texts(graph: Graph, values: pl.Series, carried: Carried) -> pl.Series:
    """As `toString`, except that a path reads `A -[follow]-> B`, and an element that carries nothing is just named."""

    def leaf(column: pl.Series, key: str | None) -> list[Any] | None:
        kind, chosen = kind_of(column), carried.under(key)
        if kind not in ("node", "edge", "path", "time"):
            return None
        forms = json_forms(graph, column, chosen)
        if kind == "time" or (kind != "path" and (chosen.nodes, chosen.edges) != ((), ())):
            return forms
        return [
            form and (_path(form) if kind == "path" else form["_id"] if kind == "node" else _edge(form))
            for form in forms
        ]

    if not values.dtype.is_nested() and kind_of(values) not in ("node", "edge"):
        return as_texts(graph, values)
    shown = unpack(values, leaf)
    return pl.Series(
        [each if each is None or type(each) is str else json.dumps(each, ensure_ascii=False) for each in shown],
        dtype=pl.String,
    )


def _edge(edge: dict[str, Any]) -> str:
    return f"{edge['_from']} -[{edge['_schema']}]-> {edge['_to']}"


def _path(path: dict[str, Any]) -> str:
    text = _labelled(path["nodes"][0], "_id")
    for edge, node in zip(path["edges"], path["nodes"][1:], strict=True):
        label = _labelled(edge, "_schema")
        arrow = f"-[{label}]->" if edge["_to"] == node["_id"] else f"<-[{label}]-"
        text += f" {arrow} {_labelled(node, '_id')}"
    return text


def _labelled(element: dict[str, Any], name_key: str) -> str:
    """Name a step of a path, with the properties that it carries."""
    carried = ", ".join(f"{key}: {compact_json(value)}" for key, value in element.items() if key not in _SYSTEM_KEYS)
    return f"{element[name_key]} {{{carried}}}" if carried else element[name_key]


def text_table(frame: pl.DataFrame, numeric: Collection[str]) -> str:
    """Lay out columns of text. Control characters are spelled out, so that data cannot steer a terminal."""
    columns = []
    for column in frame.get_columns():
        is_numeric = column.name in numeric
        cells = [
            _cell(column.name),
            *("null" if t is None else _rounded(t) if is_numeric else _cell(t) for t in column),
        ]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if is_numeric else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def html_table(heading: Sequence[str], parts: Sequence[pl.DataFrame], numeric: Collection[str]) -> str:
    """Lay out frames of text for a notebook, with a row of dots between them."""
    import html

    names = list(dict.fromkeys(name for part in parts for name in part.columns))

    def row(tag: str, texts: Iterable[str]) -> str:
        sides = ("right" if name in numeric else "left" for name in names)
        cells = (f'<{tag} style="text-align: {side}">{text}</{tag}>' for side, text in zip(sides, texts, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    def cell(name: str, text: str | None) -> str:
        return "<i>null</i>" if text is None else _rounded(text) if name in numeric else html.escape(_cell(text))

    bodies = (
        "".join(row("td", (cell(name, each.get(name)) for name in names)) for each in part.iter_rows(named=True))
        for part in parts
    )
    head, body = row("th", map(html.escape, names)), row("td", "…" * len(names)).join(bodies)
    lines = "<br>".join(map(html.escape, heading))
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return f'<div class="tex2jax_ignore mathjax_ignore"><small>{lines}</small>{table}</div>'  # or $...$ is a formula


def _rounded(number: str) -> str:
    return number if number.lstrip("-").isdigit() else repr(float(f"{float(number):.6g}"))


def _cell(text: str) -> str:
    text = text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
