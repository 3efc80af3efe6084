"""The nodes or the edges of a graph as columns, which every way out starts from."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import polars as pl

from uql_engine.formats.headings import DIRECTED, FROM, ID, SCHEMA, TO, UUID, typed_heading
from uql_engine.graph.schema import Kind, Schema
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.view import GraphView


class Listed(NamedTuple):
    """A property of one type, over the schemas that have it so. `shares_name` if others have it in another type."""

    name: str
    type: str
    values: pl.Series
    shares_name: bool

    @property
    def heading(self) -> str:
        return typed_heading(self.name, self.type) if self.shares_name else self.name


class Listing(NamedTuple):
    """One row for each element, by ascending `_uuid`."""

    keys: pl.DataFrame
    properties: list[Listed]


def listing_of(graph: Graph, kind: Kind, schema: str | None = None) -> Listing:
    elements, positions = graph.elements(kind), GraphView.of(graph).positions(kind)
    if schema is None:
        schemas = [owner for owner, _ in elements.by_schema(positions)] or list(elements.schemas.values())
    else:
        schemas = [elements.schema(schema)]
        positions = positions[elements.codes.values[positions] == schemas[0].code]
    named = {ID: positions} if kind == "node" else dict(zip((FROM, TO), graph.ends(positions), strict=True))
    keys = {role: graph.ids.text(nodes) for role, nodes in named.items()}
    keys |= {UUID: elements.uuids(positions), SCHEMA: elements.schema_names(positions)}
    if kind == "edge" and (undirected := graph.undirected(positions)) is not None and undirected.any():
        keys[DIRECTED] = pl.Series(~undirected)
    owners: dict[tuple[str, str], list[Schema]] = {}
    for owner in schemas:
        for declared in owner.properties.values():
            owners.setdefault((declared.name, declared.type), []).append(owner)
    type_counts = Counter(name for name, _ in owners)
    properties = []
    for (name, type_name), sharing in owners.items():
        values, *others = (elements.values(name, positions, owner.name)[0] for owner in sharing)
        for other in others:
            values = other.zip_with(other.is_not_null(), values)
        properties.append(Listed(name, type_name, values, type_counts[name] > 1))
    return Listing(pl.DataFrame(keys), properties)
