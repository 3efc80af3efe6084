"""What an algorithm gives: the declared shape of its results, and the output that fills it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import Any, Literal

import polars as pl
from msgspec import Struct

from uql_engine.arrays import Array
from uql_engine.graph.schema import Kind
from uql_engine.graph.topology import Direction

ROW = "_row"  # the column that says which node or edge a row is about, where the rows are not all of them in order

Columns = Mapping[str, Array | pl.Series | Sequence[Any]]
Rows = Columns | Callable[[], Columns | Iterator[Columns]]
Stats = Mapping[str, Any]
_VALUE_TYPES = (int, float, bool, str, list[int], list[float], object)


class Ref(Enum):
    """Columns that hold indices of the view. Users see `_uuid`s and `_id`s."""

    NODE = auto()  # shown as the column (a `_uuid`) and its twin `<name>_id`
    EDGE = auto()  # shown as a `_uuid`
    NODE_LIST = auto()  # made with `arrays.lists`; shown as `uuids` and `ids`
    PATH = auto()  # made with `graph.paths.paths`


class File(Struct, frozen=True):
    """One file that `write({file: ...})` can make, of the results or of the named `table`.

    `fields` are columns as users see them; by default `_id` or `edge`, and then the declared ones. In CSV, a list
    spreads over fields, and an edge row's `edge` and a path are written `start--[uuid]--end`. There, `prefix` is put
    before each line (it may read the column `index`, the row's number), and `heading` gives a first line.
    """

    fields: Sequence[str] | None = None
    table: str | None = None
    prefix: pl.Expr | None = None
    heading: Callable[[Stats], Any] | None = None


class Write(Struct, frozen=True):
    """One property that `write({db: ...})` stores, from a column of the results or of the named `table`.

    With no column it is true for each row. `name` is formatted with the name that the user gave, and `type` is a
    property type, by default the column's own.
    """

    column: str | None
    name: str = "{}"
    type: str | None = None
    table: str | None = None


@dataclass(frozen=True)
class Shape:
    """The columns of a result: each int, float, bool, str, list[float], a `Ref`, or object for any Polars column.

    Rows `per` node start with `_uuid` and `_id`, and rows per edge with `edge`, `node1` and `node2`. `order` sorts by
    `main`, which is the first column unless named. By default the file key `filename` writes all columns, and
    `property` stores the main one; `{}` offers none. `tables` are further row sets, for files, for writeback, or as
    the `second` alias in place of the statistics. `direction` is the one followed where no parameter sets it.
    """

    columns: Mapping[str, Any]
    _: KW_ONLY
    per: Kind | None = "node"
    main: str | None = None
    order: Literal["asc", "desc"] | None = None
    stats: Sequence[str] = ()
    files: Mapping[str, File] = field(default_factory=lambda: {"filename": File()})
    writes: Mapping[str, Sequence[Write]] | None = None
    tables: Mapping[str, Shape] = field(default_factory=dict)
    second: str | None = None
    direction: Direction | None = "both"

    @property
    def main_column(self) -> str | None:
        """The column that `order` sorts by."""
        return self.main or next((name for name, kind in self.columns.items() if not isinstance(kind, Ref)), None)

    @property
    def writebacks(self) -> Mapping[str, Sequence[Write]]:
        """What each key of `write({db: ...})` stores."""
        if self.writes is not None:
            return self.writes
        return {"property": [Write(self.main_column)]} if self.per else {}

    @property
    def shown_columns(self) -> list[str]:
        """The names of the columns that users see."""
        shown = {"node": ["_uuid", "_id"], "edge": ["edge", "node1", "node1_id", "node2", "node2_id"], None: []}
        names = shown[self.per]
        for name, kind in self.columns.items():
            names += [name, f"{name}_id"] if kind is Ref.NODE else ["uuids", "ids"] if kind is Ref.NODE_LIST else [name]
        return names

    def table(self, name: str | None) -> Shape:
        """The shape of one of `tables`; for None, this one."""
        return self if name is None else self.tables[name]

    def faults(self) -> Iterator[str]:
        """Say what is wrong with the declaration, if anything."""
        if not isinstance(self.columns, Mapping) or not all(isinstance(name, str) for name in self.columns):
            yield 'its columns are a dict of names and types, such as {"score": float}'
            return
        if self.per not in ("node", "edge", None):
            yield 'per takes "node", "edge" or None'
            return
        for name, kind in self.columns.items():
            if not isinstance(kind, Ref) and kind not in _VALUE_TYPES:
                yield f'the type of "{name}" is not int, float, bool, str, list[int], list[float], object or a Ref'
        names = [ROW, *self.shown_columns]
        yield from (f'the name "{name}" is taken' for name in self.columns if names.count(name) > 1)
        if not self.shown_columns:
            yield "it has no columns"
        if self.main is not None and self.main not in self.columns:
            yield f'main is "{self.main}", which is not a column'
        if isinstance(self.stats, str) or not all(isinstance(name, str) for name in self.stats):
            yield "stats takes a list of names"


class Output(Struct, frozen=True):
    """An algorithm's answer. Rows and statistics, all or one, that are given as functions are computed only on demand.

    A generator function gives rows in batches: memory stays bounded, and `limit` stops the work.
    """

    rows: Rows
    stats: Stats | Callable[[], Stats] = {}
    tables: Mapping[str, Rows] = {}
