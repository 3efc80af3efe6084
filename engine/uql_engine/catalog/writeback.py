"""Stores an algorithm's results: as properties, or in files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from uql_engine import arrays
from uql_engine.arrays import MISSING, Ints
from uql_engine.catalog.run import Run
from uql_engine.catalog.shape import ROW, File, Ref, Shape, Write
from uql_engine.errors import ArgumentError
from uql_engine.formats.writing import Document, OutputFolder, TextOptions, is_csv
from uql_engine.graph.paths import PATH, path_texts
from uql_engine.graph.schema import Kind, Property, dtype_of, type_name_of
from uql_engine.graph.snapshot import Graph


class PropertyValues(Struct, frozen=True):
    """Results bound for a property. They are keyed by serial, so they can land on a later snapshot."""

    kind: Kind
    property: Property
    serials: Ints
    values: pl.Series

    def stored_in(self, graph: Graph) -> tuple[Graph, list[str]]:
        """Write to every schema. Also return a note for each that is skipped because its property has another type."""
        elements, name, skipped = graph.elements(self.kind), self.property.name, []
        positions = elements.find_serials(self.serials)
        row_at = np.full(elements.size + 1, MISSING, np.uint32)  # the last slot takes the deleted elements
        row_at[np.minimum(positions, elements.size)] = arrays.indices(0, len(positions))
        for schema in elements.schemas.values():
            existing = schema.properties.get(name)
            if existing is None:
                elements = elements.with_property(schema.name, self.property)
            elif dtype_of(existing.type) != self.values.dtype:
                skipped.append(
                    f"@{schema.name}.{name} was not written: it is {existing.type}, not {self.property.type}."
                )
                continue
            members = elements.members(schema)
            elements = elements.with_values(schema.name, members, {name: arrays.take(self.values, row_at[members])})
        return graph.with_elements(elements), skipped


def property_values(run: Run, names: Mapping[str, str]) -> list[PropertyValues]:
    """Collect what `write({db: names})` stores."""
    writes = [(write, name) for key, name in names.items() for write in run.shape.writebacks[key]]
    frames = {table: pl.concat(run.indexed_batches(table)) for table in {write.table for write, _ in writes}}
    return [_property_values(run, write, name, frames[write.table]) for write, name in writes]


def _property_values(run: Run, write: Write, name: str, frame: pl.DataFrame) -> PropertyValues:
    kind = run.shape.table(write.table).per
    assert kind is not None
    values = frame[write.column] if write.column else pl.Series(np.ones(len(frame), np.bool_))
    type_name = write.type or type_name_of(values.dtype)
    if type_name is None:
        raise ArgumentError(f'No property type can hold the column "{write.column}".')
    serials = run.view.snapshot.elements(kind).serials(run.view.positions(kind, frame[ROW].to_numpy()))
    return PropertyValues(kind, Property(write.name.format(name), type_name), serials, values.cast(dtype_of(type_name)))


def write_files(run: Run, names: Mapping[str, str], folder: OutputFolder, options: TextOptions) -> None:
    """Write the file of each key in `names`: all of them, or none."""
    documents = []
    for key, name in names.items():
        file = run.shape.files[key]
        heading: list[Any] = [file.heading(run.stats)] if file.heading else []
        documents.append(Document(name, _file_rows(run, file, as_text=is_csv(name)), file.prefix, heading))
    folder.write(documents, options)


def _file_rows(run: Run, file: File, *, as_text: bool) -> Iterator[pl.DataFrame]:
    shape = run.shape.table(file.table)
    fields = list(file.fields or _default_fields(shape))
    if not as_text:
        ends = ["edge", "node1_id", "node2_id"] if shape.per == "edge" and "edge" in fields else []
        fields = list(dict.fromkeys([*ends, *fields]))
    kept = list(dict.fromkeys([*(file.prefix.meta.root_names() if file.prefix is not None else ()), *fields]))
    written = 0
    for frame in run.batches(file.table):
        if "index" in kept:
            frame = frame.with_row_index(offset=written)
        written += len(frame)
        if as_text and shape.per == "edge":
            frame = frame.with_columns(edge=pl.format("{}--[{}]--{}", "node1_id", "edge", "node2_id"))
        columns = frame.select(kept)
        yield pl.DataFrame(
            [path_texts(run.view.snapshot, c).alias(c.name) if c.dtype == PATH else c for c in columns.get_columns()]
        )


def _default_fields(shape: Shape) -> Iterator[str]:
    if shape.per:
        yield "_id" if shape.per == "node" else "edge"
    for name, kind in shape.columns.items():
        yield f"{name}_id" if kind is Ref.NODE else "ids" if kind is Ref.NODE_LIST else name
