"""Answers the commonest small queries without streams: one node by `_id`, or its neighbours, and their properties.

Setting up streams and batches takes a few hundred microseconds, several times as long as these answers do.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from uql.executor.reads.selection import elements_column
from uql.executor.returned import Returned
from uql.planner.stages import NO_LIMIT, Anchor, Leg, Scan, Selector, Walk
from uql.planner.steps import Block, Compute, Plan, Search
from uql.values import operators
from uql.values.access import property_at
from uql.values.presenting import Carried
from uql.values.terms import Apply, Slot, Term
from uql_engine.graph.schema import Kind
from uql_engine.graph.snapshot import Graph

_EDGE = 1  # its place in a pattern, between the two nodes


class _Read(NamedTuple):
    """A returned item: the element at one `place` of the pattern, or its property."""

    name: str
    place: int
    kind: Kind
    property: str | None
    carried: Carried


class Lookup(Struct, frozen=True):
    anchor: Anchor
    leg: Leg | None
    edge_schema: str | None
    reads: tuple[_Read, ...]

    def answer(self, graph: Graph, parameters: Mapping[str, Any]) -> list[Returned] | None:
        """Return the items, or None where the general way must decide, as for an `_id` that is not text."""
        if (position := self.anchor.named_node(graph, parameters)) is None:
            return None
        places = [np.array([position], np.uint32)]
        if self.leg is not None:
            edges, nodes = graph.neighbors.arcs_at(position, self.leg.direction)
            if self.edge_schema is not None:
                keep = graph.edges.codes.values[edges] == graph.edges.schemas[self.edge_schema].code
                edges, nodes = edges[keep], nodes[keep]
            places = [places[0].repeat(len(nodes)), edges, nodes]
        return [
            Returned(
                name,
                elements_column(kind, places[place]) if key is None else property_at(graph, kind, key, places[place]),
                None,
                carried,
            )
            for name, place, kind, key, carried in self.reads
        ]


def lookup_for(plan: Plan) -> Lookup | None:
    """Recognise `find().nodes({_id == x})` or `n({_id == x}).e(@s?).n()`, followed by a plain `return`."""
    block = plan.body
    if plan.mode != "run" or not isinstance(block, Block) or not block.items:
        return None
    match block.steps:
        case [Search(stages=[stage], optional=False) as search, Compute() as compute] if compute.inputs == (search,):
            pass
        case _:
            return None
    if isinstance(stage, Scan):
        selector, leg, slots = stage.selector, None, [stage.slot, None, None]
    elif isinstance(stage, Walk) and len(stage.legs) == 1 and stage.circles == "any":
        selector, leg = stage.stops[0].selector, stage.legs[0]
        slots = [stage.stops[0].slot, leg.slot, stage.stops[1].slot]
        is_plain = leg.selector.is_open or _schema_tested(leg.selector)
        if not (is_plain and stage.stops[1].selector.is_open and leg.least == leg.most == 1 and not leg.shortest):
            return None
    else:
        return None
    terms = dict(compute.columns)
    reads = [read for item in block.items if (read := _read(item.name, terms[item.slot], item.carried, slots))]
    anchor = None if selector.own or selector.rest else selector.anchor
    if stage.limit != NO_LIMIT or len(reads) < len(block.items) or anchor is None or anchor.plain_id is None:
        return None
    return Lookup(anchor, leg, _schema_tested(leg.selector) if leg else None, tuple(reads))


def _schema_tested(selector: Selector) -> str | None:
    """Return `s` for the filter `{@s}`."""
    own = selector.own
    is_test = isinstance(own, Apply) and own.operation.name[0] == "@" and not (selector.anchor or selector.rest)
    return own.operation.name[1:] if isinstance(own, Apply) and is_test else None


def _read(name: str, term: Term, carried: Carried, slots: list[str | None]) -> _Read | None:
    key = None
    if isinstance(term, Apply) and term.operation.name[0] == "." and term.operation is not operators.SCHEMA_NAME:
        key, term = term.operation.name[1:], term.arguments[0]
    if not isinstance(term, Slot) or term.name not in slots:
        return None
    place = slots.index(term.name)
    return _Read(name, place, "edge" if place == _EDGE else "node", key, carried)
