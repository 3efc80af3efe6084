"""`Result`: what a statement returned."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import polars as pl

from uql.executor.returned import Returned
from uql.file_paths import FilePath
from uql.picture import Picture
from uql.table import ROWS_AT_ONCE, Table
from uql.values.json_text import json_texts, write_json_members
from uql.values.presenting import compact_json, json_forms
from uql_engine.errors import ArgumentError, UnknownNameError, unknown_name
from uql_engine.graph.snapshot import Graph


class UnknownItemError(UnknownNameError, KeyError):
    """A result has no item of that name."""


class Result(Mapping[str, Table]):
    """Maps the name of each returned item to its `Table`. `warnings` and `messages` are for people."""

    def __init__(
        self, items: Sequence[Returned], graph: Graph, warnings: Sequence[str] = (), messages: Sequence[str] = ()
    ) -> None:
        self._items, self._graph = {item.name: item for item in items}, graph
        self.warnings, self.messages = list(warnings), list(messages)

    def __getitem__(self, name: str) -> Table:
        if name not in self._items:
            raise UnknownItemError(unknown_name("item", str(name), self._items, "The result has").message)
        return Table([self._items[name]], self._graph, self.warnings)

    def __contains__(self, name: object) -> bool:
        return name in self._items

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.tables())) or "\n".join(["no items", *self.warnings])

    def _repr_html_(self) -> str | None:
        return "".join(table._repr_html_() for table in self.tables()) or None

    def tables(self) -> list[Table]:
        """One table per stream, with the items that line up row by row."""
        streams: dict[object, list[Returned]] = {}
        for item in self._items.values():
            streams.setdefault(item.stream, []).append(item)
        return [Table(items, self._graph, self.warnings) for items in streams.values()]

    def to_dict(self) -> dict[str, list[Any]]:
        """Map each item's name to its values, in forms that JSON can hold."""
        return {name: json_forms(self._graph, item.values, item.carried) for name, item in self._items.items()}

    def to_polars(self) -> pl.DataFrame:
        """The lone item, or the items of the one stream, as a frame."""
        return self._only_table().to_polars() if self._items else pl.DataFrame()

    def to_pandas(self) -> Any:
        """As `to_polars`, for pandas."""
        return self._only_table().to_pandas()

    def to_arrow(self) -> Any:
        """As `to_polars`, for Arrow."""
        return self._only_table().to_arrow()

    def plot(self, path: FilePath | None = None, **options: Any) -> Picture:
        """Draw the one table, or of several an algorithm's results. See `Table.plot`."""
        results = [item for item in self._items.values() if item.run]
        is_clear = len(results) == 1 and len(self.tables()) > 1
        return (self[results[0].name] if is_clear else self._only_table()).plot(path, **options)

    def write_json(self, file: IO[bytes]) -> None:
        """Write `to_dict()` on one line."""
        file.write(b"{")
        for index, item in enumerate(self._items.values()):
            file.write(f"{',' if index else ''}{compact_json(item.name)}:[".encode())
            most, last = item.values.head(-1), item.values.tail(1)
            for start in range(0, len(most), ROWS_AT_ONCE):
                write_json_members(self._graph, most.slice(start, ROWS_AT_ONCE), item.carried, file)
            file.write(f"{''.join(json_texts(self._graph, last, item.carried).fill_null('null'))}]".encode())
        file.write(b"}\n")

    def _only_table(self) -> Table:
        tables = self.tables()
        if not tables:
            raise ArgumentError("The statement returned nothing.")
        if len(tables) > 1:
            raise ArgumentError(f'The items do not line up as one table. Pick one, as in result["{next(iter(self))}"].')
        return tables[0]
