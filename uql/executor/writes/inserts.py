"""`insert`, `insert().overwrite()` and `upsert`."""

from __future__ import annotations

import secrets
from functools import cached_property

import numpy as np
import polars as pl
from msgspec import Struct

from uql.executor.context import Context
from uql.executor.reads.selection import elements_column
from uql.executor.writes.dependencies import elements_read, independent_rows, slots_reading
from uql.executor.writes.records import Records
from uql.planner.steps import Insert
from uql.values.access import as_id_text
from uql.values.batch import Batch
from uql.values.storing import stored_form
from uql_engine import arrays
from uql_engine.arrays import MISSING, NO_INDICES, Indices, Mask
from uql_engine.errors import ArgumentError, DataError, MismatchError, unknown_name
from uql_engine.graph.elements import HIGHEST_UUID
from uql_engine.graph.schema import SYSTEM_PROPERTIES, Kind, Property
from uql_engine.graph.snapshot import Graph


def insert(step: Insert, batch: Batch, context: Context) -> Batch:
    properties = context.graph.elements(step.kind).schema(step.schema).properties
    watched = set() if step.mode == "insert" else slots_reading([step.records], properties)
    start, width, done = 0, batch.size, [(NO_INDICES, NO_INDICES)]
    while start < batch.size:
        part = batch.slice(start, start + width)
        try:
            records = Records.of(step.records.column(part, context))
        except MismatchError as error:
            raise context.source.within(step.records.span, error) from None
        with context.source.blame(step.records.span):
            count = part.size
            if watched:
                writes = records.rows, _Names.of(step.kind, records, context.graph).find(context.graph)
                count = independent_rows(part.size, elements_read(watched, step.kind, part), writes)
                records = records.head(int(records.rows.searchsorted(count)))
            graph, positions = _written(step, records, context.graph)
        context.write(graph)
        done.append((records.rows + np.uint32(start), positions))
        start, width = start + count, 2 * count
    rows, positions = (np.concatenate(column) for column in zip(*done, strict=True))
    return batch.take(rows, step.needed).plus({step.slot: elements_column(step.kind, positions)})


class _Names(Struct, dict=True):
    """How records name elements: by `_id`, by `_uuid`, by both or by neither. Null is not given."""

    kind: Kind
    ids: pl.Series
    uuids: pl.Series
    keys: tuple[str, str] = ("_id", "_uuid")

    @classmethod
    def of(cls, kind: Kind, records: Records, graph: Graph, keys: tuple[str, str] = ("_id", "_uuid")) -> _Names:
        ids, uuids = (records.columns.get(key, arrays.nulls(len(records))) for key in keys)
        ids = stored_form(graph, as_id_text(ids), Property(keys[0], "string"))
        uuids = stored_form(graph, uuids, Property(keys[1], "int64"))
        if uuids.null_count() < len(uuids) and (lowest := uuids.min()) < 1:  # type: ignore[operator]
            raise DataError(f"{keys[1]} must be a positive integer, not {lowest!r}.")
        return cls(kind, ids, uuids, keys)

    @cached_property
    def has_id(self) -> Mask:
        return _present(self.ids)

    @cached_property
    def has_uuid(self) -> Mask:
        return _present(self.uuids)

    def find_each(self, graph: Graph) -> tuple[Indices, Indices]:
        nowhere = np.full(len(self.ids), MISSING, np.uint32)
        by_id = graph.find_ids(self.ids) if self.has_id.any() else nowhere
        return by_id, graph.elements(self.kind).find_uuids(self.uuids) if self.has_uuid.any() else nowhere

    def find(self, graph: Graph) -> Indices:
        return np.minimum(*self.find_each(graph))

    def find_agreeing(self, graph: Graph) -> Indices:
        by_id, by_uuid = self.find_each(graph)
        for index in np.flatnonzero(self.has_id & self.has_uuid & (by_id != by_uuid))[:1]:
            raise DataError(f"{self.describe(index)} do not name the same node.")
        return np.minimum(by_id, by_uuid)

    def describe(self, index: int | np.integer) -> str:
        named = [f'{self.keys[0]} "{self.ids[int(index)]}"'] if self.has_id[index] else []
        return " and ".join(named + ([f"{self.keys[1]} {self.uuids[int(index)]}"] if self.has_uuid[index] else []))


def _written(step: Insert, records: Records, graph: Graph) -> tuple[Graph, Indices]:
    kind = step.kind
    schema = graph.elements(kind).schema(step.schema)
    known = [*SYSTEM_PROPERTIES[kind], *schema.properties]
    for key in (key for key in records.columns if key not in known):
        raise unknown_name(f"{kind} property", key, known, f"@{schema.name} has")
    if not len(records):
        return graph, NO_INDICES
    names = _Names.of(kind, records, graph)
    ends = (_end(records, graph, "_from"), _end(records, graph, "_to")) if kind == "edge" else None
    is_new = (names.find(graph) == MISSING) & _is_first(names.ids)
    uuids = _new_uuids(names, is_new, graph.elements(kind).highest_uuid)
    is_new[is_new] = (distinct := _is_first(uuids))
    uuids = uuids.filter(pl.Series(distinct))
    if step.mode == "insert" and not is_new.all():
        raise DataError(
            f"A {kind} with {names.describe(np.argmin(is_new)).replace(' and _uuid', ' or _uuid')} already exists."
        )
    first = graph.elements(kind).size
    if ends is not None:
        graph = graph.with_edges(schema.name, ends[0][is_new], ends[1][is_new], uuids.to_numpy())
    else:
        ids = names.ids.filter(pl.Series(is_new))
        ids = ids.fill_null(f"{secrets.token_hex(6)}-" + uuids.cast(pl.String)) if ids.null_count() else ids
        graph = graph.with_nodes(schema.name, ids, uuids.to_numpy())
    elements = graph.elements(kind)
    positions = np.empty(len(records), np.uint32) if is_new.all() else names.find_agreeing(graph)
    positions[is_new] = arrays.indices(first, elements.size)
    for index in np.flatnonzero(elements.codes.values[positions] != schema.code)[:1]:
        other = elements.schema_names(positions[index : index + 1])[0]
        raise DataError(f"The {kind} with {names.describe(index)} belongs to @{other}, not to @{schema.name}.")
    for given, stored in zip(ends or (), graph.ends(positions) if ends else (), strict=True):
        for index in np.flatnonzero(given != stored)[:1]:
            raise DataError(f"The edge with {names.describe(index)} has other ends.")
    for name, target in schema.properties.items():
        if name in records.columns or (step.mode == "overwrite" and not is_new.all()):
            values, at = stored_form(graph, records.columns.get(name, arrays.nulls(len(records))), target), positions
            if step.mode == "upsert" and name in records.given:
                values, at = values.filter(pl.Series(records.given[name])), positions[records.given[name]]
            elements = elements.with_values(schema.name, at, {name: values})
    return graph.with_elements(elements), positions


def _end(records: Records, graph: Graph, key: str) -> Indices:
    names = _Names.of("node", records, graph, (key, f"{key}_uuid"))
    if not (names.has_id | names.has_uuid).all():
        raise ArgumentError(f"Every edge needs {key} or {key}_uuid.")
    positions = names.find_agreeing(graph)
    for index in np.flatnonzero(positions == MISSING)[:1]:
        raise DataError(f"{names.describe(index)} names no node.")
    return positions


def _new_uuids(names: _Names, chosen: Mask, highest: int) -> pl.Series:
    """A `_uuid` that is not given is one above the highest at that moment, those of earlier records included."""
    generated = np.cumsum(~names.has_uuid[chosen])
    given = (names.uuids.fill_null(0) if names.uuids.null_count() else names.uuids).to_numpy()[chosen]
    base = np.maximum(np.maximum.accumulate(given - generated), highest)
    if (base > HIGHEST_UUID - generated).any():
        raise DataError(f"The next {names.kind} _uuid would overflow int64.")
    return pl.Series(np.where(names.has_uuid[chosen], given, base + generated))


def _present(values: pl.Series) -> Mask:
    return (
        values.is_not_null().to_numpy()
        if 0 < values.null_count() < len(values)
        else np.full(len(values), not values.null_count())
    )


def _is_first(values: pl.Series) -> Mask:
    if len(values) < 2 or values.null_count() == len(values):
        return np.ones(len(values), np.bool_)
    return (values.is_first_distinct() | values.is_null()).to_numpy()
