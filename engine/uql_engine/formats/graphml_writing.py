"""Writes a graph as GraphML that other tools read, with what loading it again needs in keys of our own."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from pathlib import Path

import polars as pl

from uql_engine.errors import DataError
from uql_engine.formats.cells import as_text
from uql_engine.formats.headings import DIRECTED, FROM, ID, SCHEMA, TO, TYPE_WORDS, UUID, typed_heading
from uql_engine.formats.listing import Listed, Listing
from uql_engine.formats.readers.graphml import DEFINITIONS_NOTE, TYPE_NOTE
from uql_engine.formats.report import shown
from uql_engine.graph.schema import Kind
from uql_engine.runtime import current_job

_GRAPHML_TYPES = {
    **dict.fromkeys(("int64", "uint32", "uint64"), "long"),
    "int32": "int",
    "double": "double",
    "float": "float",
    "bool": "boolean",
}
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_BATCH_ROWS = 100_000


def write_graphml(nodes: Listing, edges: Listing, definitions: str, path: Path) -> None:
    undirected = DIRECTED in edges.keys.columns and not edges.keys[DIRECTED].any()
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.write(f"  <desc>{DEFINITIONS_NOTE}{escape(definitions, quote=False)}</desc>\n")
        file.writelines((*_declarations("node", nodes), *_declarations("edge", edges)))
        file.write(f'  <graph edgedefault="{"undirected" if undirected else "directed"}">\n')
        file.writelines(_elements("node", nodes, {"id": ID}))
        mixed = {"directed": DIRECTED} if DIRECTED in edges.keys.columns and not undirected else {}
        file.writelines(_elements("edge", edges, {"source": FROM, "target": TO, **mixed}))
        file.write("  </graph>\n</graphml>\n")


def _keyed(kind: Kind, listing: Listing) -> dict[str, Listed]:
    own = (Listed(role, type, listing.keys[role], False) for role, type in ((UUID, "int64"), (SCHEMA, "string")))
    return {f"{kind[0]}{at}": listed for at, listed in enumerate((*own, *listing.properties))}


def _declarations(kind: Kind, listing: Listing) -> Iterator[str]:
    for key, listed in _keyed(kind, listing).items():
        name, word = _escaped(pl.Series([listed.name]))[0], _GRAPHML_TYPES.get(listed.type, "string")
        note = typed_heading(TYPE_NOTE.removesuffix(":"), listed.type)
        end = "/>" if TYPE_WORDS[word] == listed.type else f"><desc>{note}</desc></key>"
        yield f'  <key id="{key}" for="{kind}" attr.name="{name}" attr.type="{word}"{end}\n'


def _elements(kind: Kind, listing: Listing, attributes: dict[str, str]) -> Iterator[str]:
    for start in range(0, listing.keys.height, _BATCH_ROWS):
        current_job().report(start, listing.keys.height, f"writing {kind}s")
        rows = slice(start, start + _BATCH_ROWS)
        tag = [f' {name}="' + _escaped(listing.keys[role][rows]) + '"' for name, role in attributes.items()]
        data = [
            f'<data key="{key}">' + _escaped(listed.values[rows]) + "</data>"
            for key, listed in _keyed(kind, listing).items()
        ]
        parts = (f"    <{kind}", *tag, ">", *data, f"</{kind}>\n")
        yield pl.select(pl.concat_str(map(pl.lit, parts), ignore_nulls=True).str.join()).item()


def _escaped(values: pl.Series) -> pl.Series:
    texts = as_text(values)
    if (illegal := texts.str.contains(_NOT_XML)).any():
        example = shown(texts.filter(illegal)[0])
        raise DataError(f"The text {example} has a control character, which XML cannot hold. Export CSV or Parquet.")
    return texts.str.replace_many(_ESCAPES)
