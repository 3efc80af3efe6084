"""What every reader gives: columns as the source has them, before their roles and types are settled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

import polars as pl
from msgspec import Struct

# What is still to be worked out from text cells: any type (CSV), only times (JSON), or nothing (Parquet).
Inference = Literal["all", "times", "none"]


class Table(Struct, frozen=True):
    """`names` is None where the source has no header. `place` says where a row stands, such as "a.csv, line 7"."""

    origin: str
    names: list[str] | None
    columns: list[pl.Series]
    place: Callable[[int], str]
    inference: Inference = "none"
    decimal: str | None = None  # the decimal mark that the source's form implies

    @classmethod
    def of(cls, origin: str, frame: pl.DataFrame, inference: Inference = "none", unit: str = "row") -> Table:
        return cls(origin, frame.columns, frame.get_columns(), lambda row: f"{origin}, {unit} {row + 1}", inference)

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0


class Network(NamedTuple):
    """A source that holds a whole graph. Its tables name their key columns `_id`, `_from` and `_to`."""

    nodes: Table
    edges: Table
    directed: bool
    definitions: str | None = None  # as `definitions_of` writes them
