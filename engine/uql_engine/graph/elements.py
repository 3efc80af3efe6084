"""The nodes or the edges of a snapshot: their schemas, `_uuid`s and properties, by position.

A deleted element keeps its position until `compacted`, so positions are stable within a statement.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np
import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import MISSING, NO_INDICES, Indices, Ints, Mask
from uql_engine.errors import DataError, LimitError, unknown_name
from uql_engine.graph.column import Column, Growable
from uql_engine.graph.schema import DEFAULT, Kind, Property, Schema, check_name, dtype_of

MOST_ELEMENTS = 2**31 - 1  # each edge has two places in an adjacency, whose offsets have 32 bits
MOST_SCHEMAS = 2**16
HIGHEST_UUID = 2**63 - 1


class Elements(Struct, frozen=True, eq=False, dict=True):
    kind: Kind
    schemas: Mapping[str, Schema] = field(default_factory=lambda: {DEFAULT: Schema(DEFAULT, 0)})
    codes: Growable = field(default_factory=lambda: Growable(np.empty(0, np.uint16)))
    columns: Mapping[tuple[int, str], Column] = field(default_factory=dict)  # by schema code and property
    uuid_column: Column | None = None  # None while each `_uuid` is its position plus one
    uuids_ascend: bool = True  # over the live elements, by position
    highest_uuid: int = 0
    deleted: Indices = field(default_factory=lambda: NO_INDICES)  # ascending
    # A serial names one element for ever. Those kept by the last compaction are listed; later ones count on.
    kept_serials: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    next_serial: int = 0

    @property
    def size(self) -> int:
        """The number of positions, deleted ones included."""
        return len(self.codes)

    @property
    def count(self) -> int:
        return self.size - len(self.deleted)

    @property
    def room(self) -> int:
        """How many more there can be, counting on from the highest `_uuid`."""
        return min(MOST_ELEMENTS - self.size, HIGHEST_UUID - self.highest_uuid)

    @cached_property
    def dead(self) -> Mask:
        mask = np.zeros(self.size, np.bool_)  # untouched pages of zeros cost nothing
        mask[self.deleted] = True
        return mask

    def live(self, start: int = 0, stop: int | None = None) -> Indices:
        """Return the positions within a range that are not deleted."""
        positions = arrays.indices(start, self.size if stop is None else stop)
        return positions[~self.dead[start:stop]] if len(self.deleted) else positions

    def unless_deleted(self, positions: Indices) -> Indices:
        if not len(self.deleted):
            return positions
        return np.where(arrays.slots_in(self.deleted, positions) == MISSING, positions, np.uint32(MISSING))

    def members(self, schema: Schema) -> Indices:
        mask = self.codes.values == schema.code
        mask[self.deleted] = False
        return arrays.indices_of(mask)

    def schema(self, name: str) -> Schema:
        if name not in self.schemas:
            raise unknown_name(f"{self.kind} schema", name, self.schemas)
        return self.schemas[name]

    def owners(self, name: str) -> list[Schema]:
        """Return the schemas that have a property; it is an error if none does."""
        owners = [schema for schema in self.schemas.values() if name in schema.properties]
        if not owners:
            known = (other for schema in self.schemas.values() for other in schema.properties)
            raise unknown_name(f"{self.kind} property", name, known)
        return owners

    def by_schema(self, positions: Indices) -> Iterator[tuple[Schema, Mask]]:
        """Split positions by the schemas that occur among them."""
        codes = self.codes.values[positions]
        for schema in self.schemas.values():
            if (mask := codes == schema.code).any():
                yield schema, mask

    def schema_names(self, positions: Indices) -> pl.Series:
        by_code = {schema.code: name for name, schema in self.schemas.items()}
        names = pl.Series([by_code.get(code) for code in range(max(by_code) + 1)], dtype=pl.String)
        return arrays.take(names, arrays.to_indices(arrays.take(pl.Series(self.codes.values), positions)))

    def values(self, name: str, positions: Indices, schema: str | None = None) -> list[pl.Series]:
        """Read a property: one column for each way in which schemas store it, null where it is not theirs."""
        owners = self.owners(name) if schema is None else [self.schema(schema)]
        if len(owners) == 1:
            return [self.columns[owners[0].code, owners[0].property(name).name].take(positions)]
        by_dtype: dict[pl.DataType, pl.Series] = {}
        for owner in owners:
            values = self.columns[owner.code, owner.property(name).name].take(positions)
            other = by_dtype.get(values.dtype)
            if other is None or other.null_count() == len(other):
                by_dtype[values.dtype] = values
            elif values.null_count() < len(values):
                by_dtype[values.dtype] = values.zip_with(values.is_not_null(), other)
        return list(by_dtype.values())

    def uuids(self, positions: Indices) -> pl.Series:
        if self.uuid_column is not None:
            return self.uuid_column.take(positions)
        if len(positions) and positions.max() == MISSING:
            return arrays.from_indices(positions).cast(pl.Int64) + 1
        return pl.Series(np.add(positions, 1, dtype=np.int64))

    def find_uuids(self, uuids: pl.Series) -> Indices:
        """Return the position of each Int64 `_uuid`, or MISSING."""
        if self.uuid_column is not None:
            return self.unless_deleted(self.uuid_column.find(uuids))
        wanted = (uuids.fill_null(0) if uuids.null_count() else uuids).to_numpy()
        known = (wanted > 0) & (wanted <= self.size)
        return self.unless_deleted(np.where(known, wanted - 1, MISSING).astype(np.uint32))

    def serials(self, positions: Indices) -> Ints:
        serials = positions.astype(np.int64) + (self.next_serial - self.size)
        kept = positions < len(self.kept_serials)
        serials[kept] = self.kept_serials[positions[kept]]
        return serials

    def find_serials(self, serials: Ints) -> Indices:
        """Return where the elements of an earlier snapshot now stand, or MISSING."""
        counted = serials - (self.next_serial - self.size)
        positions = np.where(counted >= len(self.kept_serials), counted, arrays.slots_in(self.kept_serials, serials))
        return self.unless_deleted(positions.astype(np.uint32))

    def with_schema(self, name: str, description: str = "", *, directed: bool = True) -> Self:
        check_name(name, "schema")
        if name in self.schemas:
            raise DataError(f'The {self.kind} schema "{name}" already exists.')
        taken = {schema.code for schema in self.schemas.values()}
        code = next(code for code in count() if code not in taken)
        if code >= MOST_SCHEMAS:
            raise LimitError(f"A graphset holds at most {MOST_SCHEMAS:,} {self.kind} schemas.")
        return replace(self, schemas={**self.schemas, name: Schema(name, code, description, directed=directed)})

    def with_changed_schema(self, name: str, changed: Schema) -> Self:
        if changed.name != name:
            self.with_schema(changed.name)  # for its checks of the new name
        schemas = (changed if old.name == name else old for old in self.schemas.values())
        return replace(self, schemas={schema.name: schema for schema in schemas})

    def without_schema(self, name: str) -> Self:
        """Forget a schema whose elements have been deleted."""
        code = self.schema(name).code
        schemas = {other: schema for other, schema in self.schemas.items() if other != name}
        return replace(self, schemas=schemas, columns={k: v for k, v in self.columns.items() if k[0] != code})

    def with_property(self, schema_name: str, added: Property) -> Self:
        schema = self.schema(schema_name)
        check_name(added.name, "property")
        if added.name in schema.properties:
            raise DataError(f'@{schema_name} already has the property "{added.name}".')
        columns = {**self.columns, (schema.code, added.name): Column.empty(dtype_of(added.type))}
        changed = replace(schema, properties={**schema.properties, added.name: added})
        return replace(self.with_changed_schema(schema_name, changed), columns=columns)

    def with_changed_property(self, schema_name: str, name: str, changed: Property | None) -> Self:
        """Rename or describe a property, or drop it if `changed` is None."""
        schema = self.schema(schema_name)
        schema.property(name)
        columns = dict(self.columns)
        column = columns.pop((schema.code, name))
        if changed is not None:
            if changed.name != name:
                self.with_property(schema_name, changed)  # for its checks of the new name
            columns[schema.code, changed.name] = column
        properties = (changed if old.name == name else old for old in schema.properties.values())
        schema = replace(schema, properties={kept.name: kept for kept in properties if kept})
        return replace(self.with_changed_schema(schema_name, schema), columns=columns)

    def with_values(self, schema_name: str, positions: Indices, values: Mapping[str, pl.Series]) -> Self:
        """Set properties of elements of one schema. The values already have the stored types."""
        code, columns = self.schema(schema_name).code, dict(self.columns)
        for name, column in values.items():
            assert column.dtype == columns[code, name].dtype
            columns[code, name] = columns[code, name].with_values(positions, column)
        return replace(self, columns=columns)

    def moved_to(self, schema_name: str, positions: Indices) -> Self:
        """Give elements another schema. The values that they had under the old one are cleared."""
        cleared = self
        for schema, mask in self.by_schema(positions):
            blank = {name: arrays.nulls(int(mask.sum()), dtype_of(p.type)) for name, p in schema.properties.items()}
            cleared = cleared.with_values(schema.name, positions[mask], blank)
        codes = self.codes.values.copy()
        codes[positions] = self.schema(schema_name).code
        return replace(cleared, codes=Growable(codes))

    def appended(self, schema_name: str, added: int, uuids: Ints | None = None) -> Self:
        """Add elements at the end. Any `uuids` given are unused; the others count on from the highest."""
        if not added:
            return self
        if self.size + added > MOST_ELEMENTS:
            raise LimitError(f"A graphset holds at most {MOST_ELEMENTS:,} {self.kind}s.")
        grown = replace(
            self,
            codes=self.codes.extended(np.full(added, self.schema(schema_name).code, np.uint16)),
            next_serial=self.next_serial + added,
        )
        implicit = self.uuid_column is None
        if uuids is None:
            if self.highest_uuid + added > HIGHEST_UUID:
                raise DataError(f"The next {self.kind} _uuid would overflow int64.")
            if implicit and self.highest_uuid == self.size:
                return replace(grown, highest_uuid=grown.size)
            uuids = np.arange(1, added + 1) + self.highest_uuid
        elif implicit and uuids[0] == self.size + 1 and arrays.is_consecutive(uuids):
            return replace(grown, highest_uuid=grown.size)
        column = self.uuid_column or Column.of(self.uuids(arrays.indices(0, self.size)))
        return replace(
            grown,
            uuid_column=column.with_values(arrays.indices(self.size, grown.size), pl.Series(uuids)),
            uuids_ascend=self.uuids_ascend and bool(uuids[0] > self.highest_uuid) and arrays.is_ascending(uuids),
            highest_uuid=max(self.highest_uuid, int(uuids.max())),
        )

    def without(self, positions: Indices) -> Self:
        """Delete elements. Repeats, and those already deleted, are ignored."""
        positions = arrays.distinct(self.unless_deleted(positions))
        positions = positions[positions != MISSING]
        if not len(positions):
            return self
        rest = replace(self, deleted=np.insert(self.deleted, self.deleted.searchsorted(positions), positions))
        if self.uuids(positions).max() != self.highest_uuid:
            return rest
        # Among one more position than there are deletions, at least one is live.
        candidates = rest.live(max(self.size - len(rest.deleted) - 1, 0) if self.uuids_ascend else 0)
        return replace(rest, highest_uuid=int(rest.uuids(candidates).to_numpy().max(initial=0)))

    def compacted(self) -> tuple[Self, Indices]:
        """Give back the positions of deleted elements. Also return the new position of each old one."""
        kept = self.live()
        new_positions = np.full(self.size, MISSING, np.uint32)
        new_positions[kept] = arrays.indices(0, len(kept))
        if not len(self.deleted):
            return self, new_positions
        uuids = self.uuids(kept)
        ascend = arrays.is_ascending(uuids.to_numpy())
        compact = replace(
            self,
            codes=Growable(self.codes.values[kept]),
            columns={key: column.renumbered(new_positions) for key, column in self.columns.items()},
            uuid_column=None if ascend and self.highest_uuid == len(kept) else Column.of(uuids),
            uuids_ascend=ascend,
            deleted=NO_INDICES,
            kept_serials=self.serials(kept),
        )
        return compact, new_positions
