"""`Table`: one returned item, or the items of one stream."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import IO, Any

import numpy as np
import polars as pl

from uql.display import display_texts, html_table, text_table
from uql.executor.returned import Returned
from uql.file_paths import FilePath
from uql.picture import Picture
from uql.values.convert import from_user
from uql.values.json_text import json_texts
from uql.values.kinds import fields, from_stored, is_plain, kind_of, kind_of_dtype, simplified
from uql.values.presenting import as_texts, json_forms, plain_column
from uql_engine import arrays
from uql_engine.cluster.view import PartitionedView
from uql_engine.errors import ArgumentError, Error, UnknownNameError, unknown_name
from uql_engine.formats.writing import write_csv
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime.memory import require_machine_memory

_ROWS_IN_REPR = 10
_SAMPLED_ROWS = 64
ROWS_AT_ONCE = 1 << 18


class Table:
    """Rows of a result. Iterating gives them in the form of `Result.to_dict()`.

    Where it is one item that holds objects, nodes or edges, such as an algorithm's rows, their keys are its columns.
    """

    def __init__(self, items: Sequence[Returned], graph: Graph, warnings: Sequence[str] = ()) -> None:
        self._items, self._graph = tuple(items), graph
        self._run = items[0].run if len(items) == 1 else None
        if self._run and isinstance(self._run.view, PartitionedView):  # its nodes are not the connection's
            self._graph = self._run.view.snapshot
        self.warnings = list(warnings)

    def __len__(self) -> int:
        return len(self._items[0].values)

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), ROWS_AT_ONCE):
            yield from self._slice(start, ROWS_AT_ONCE).to_list()

    def __getitem__(self, key: int | slice | str) -> Any:
        """A row by its number, a table of a slice of the rows, or a column's values by its name."""
        if isinstance(key, slice):
            return self._with([item._replace(values=item.values[key]) for item in self._items])
        if isinstance(key, str):
            if key not in self._frame.columns:
                raise unknown_name("column", key, self._frame.columns, "The table has")
            return self._frame[key].to_list()
        return self._slice(range(len(self))[key], 1).to_list()[0]

    def __contains__(self, value: object) -> bool:
        """Whether a row equals the value or, where rows have an `_id`, whether that is the `_id` of one."""
        if isinstance(value, str | int) and "_id" in self._frame.columns:
            return str(value) in self._frame["_id"]
        return any(row == value for row in self)

    def __repr__(self) -> str:
        body = text_table(self.head(_ROWS_IN_REPR).text_frame(), self.numeric_columns)
        return "\n".join([*self._heading(), body, *(["..."] if len(self) > _ROWS_IN_REPR else [])])

    def _repr_html_(self) -> str:
        is_long = len(self) > 2 * _ROWS_IN_REPR
        parts = [self.head(_ROWS_IN_REPR), self.tail(_ROWS_IN_REPR)] if is_long else [self]
        numeric = set.intersection(*(part.numeric_columns for part in parts))
        return html_table(self._heading(), [part.text_frame() for part in parts], numeric)

    def _heading(self) -> list[str]:
        size = f"{len(self):,} row{'' if len(self) == 1 else 's'}"
        return [f"{self.caption}: {size}" if self.caption else size, *(f"warning: {text}" for text in self.warnings)]

    @property
    def stats(self) -> dict[str, Any]:
        """The statistics of the algorithm that gave these rows."""
        return dict(self._run.stats) if self._run else {}

    @property
    def direction(self) -> str | None:
        """The direction in which the algorithm followed edges."""
        return self._run.direction if self._run else None

    @property
    def weight(self) -> str | None:
        """The edge properties that the algorithm weighed edges by."""
        return self._run.weight if self._run else None

    @property
    def caption(self) -> str:
        """The algorithm that gave these rows, with its direction and weight; otherwise empty."""
        run = next((item.run for item in self._items if item.run), None)
        if run is None or run.direction is None:
            return run.call.algorithm.name if run else ""
        weight = f"weighted by {run.weight}" if run.weight else "unweighted"
        return f"{run.call.algorithm.name}, direction {run.direction}, {weight}"

    def to_list(self) -> list[Any]:
        """The values of the item; for several items, an object per row."""
        self._require_room("Python objects", lambda sample: _deep_size(sample.to_list()))
        columns = {item.name: json_forms(self._graph, item.values, item.carried) for item in self._items}
        if len(columns) == 1:
            return columns.popitem()[1]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def to_polars(self) -> pl.DataFrame:
        """The rows as a frame. Nodes, edges and paths inside a row are structs."""
        return self._frame.clone()

    def to_arrow(self) -> Any:
        """The rows as an Arrow table. It needs pyarrow."""
        return _converted(self._frame.to_arrow, "pyarrow")

    def to_pandas(self) -> Any:
        """The rows as a pandas frame. Integer columns that hold nulls stay exact, in its nullable types."""

        def convert() -> Any:
            import pandas as pd

            def column(values: pl.Series) -> Any:
                if values.dtype.is_nested() or values.dtype == pl.String:
                    return pd.Series(values.to_list(), dtype=object if values.dtype.is_nested() else None)
                if values.null_count() and (values.dtype.is_integer() or values.dtype == pl.Boolean):
                    nullable = "boolean" if values.dtype == pl.Boolean else str(values.dtype)
                    return pd.array(values.to_list(), dtype=nullable)
                return values.to_numpy()

            return pd.DataFrame({values.name: column(values) for values in self._frame.get_columns()})

        return _converted(convert, "pandas")

    def plot(
        self, path: FilePath | None = None, *, size: str | None = None, color: str | None = None, **look: Any
    ) -> Picture:
        """Draw the rows' nodes, edges or paths. With a `path`, also save the picture there as an HTML page.

        `size` and `color` each name a column or a node property. The other options are `dimensions` (3 or 2), `limit`
        (the most nodes to show), `title`, and the layout's `seed`.
        """
        from uql.plotting import scene_of  # SciPy takes a while to import
        from uql_engine.pictures.page import Look, Page

        checked = Look.of(look, others=("path", "size", "color"))
        picture = Picture(Page(scene_of(self._items, self._graph, size, color), checked))
        if path is not None:
            picture.save(path)
        return picture

    def get(self, node: str | int) -> Any:
        """The main value of the node with this `_id`. None if it is in the graph but has no row."""
        key = pl.Series([str(from_user(node))])
        found = self._column(self._main).filter(self._column("_id") == key)
        if not len(found) and self._graph.find_ids(key)[0] == arrays.MISSING:
            raise UnknownNameError(f'There is no node "{key[0]}".')
        return found.to_list()[0] if len(found) else None

    def sorted(self, *, descending: bool = True) -> Table:
        """The rows by their main value, highest first unless told otherwise. Ties keep their order."""
        return self._best(len(self), descending=descending)

    def top_k(self, k: int) -> Table:
        """The `k` rows with the highest main values, highest first."""
        return self._best(k, descending=True)

    def bottom_k(self, k: int) -> Table:
        """The `k` rows with the lowest main values, lowest first."""
        return self._best(k, descending=False)

    def groups(self) -> dict[Any, list[str]]:
        """Map each main value, such as a community, to the `_id`s that have it."""
        if self._column(self._main).dtype.is_nested():
            raise ArgumentError(f'The values of "{self._main}" are lists, which cannot name groups.')
        pairs = pl.DataFrame({"value": self._column(self._main), "id": self._column("_id")})
        return dict(pairs.group_by("value", maintain_order=True).agg("id").iter_rows())

    def head(self, count: int = 10) -> Table:
        """The first rows."""
        return self._slice(0, max(count, 0))

    def tail(self, count: int = 10) -> Table:
        """The last rows."""
        return self._slice(max(len(self) - count, 0), max(count, 0))

    @property
    def columns(self) -> list[str]:
        """The names of the columns as they are printed."""
        return list(self._flat())

    @property
    def numeric_columns(self) -> set[str]:
        """Those of `columns` that hold numbers."""
        return {
            name for name, item in self._flat().items() if kind_of(simplified(item.values)) in ("integer", "double")
        }

    def text_frame(self) -> pl.DataFrame:
        """Every value as text for people."""
        return pl.DataFrame({name: display_texts(self._graph, i.values, i.carried) for name, i in self._flat().items()})

    def write_csv(self, file: IO[bytes]) -> None:
        """Write a header and the rows. Lists, objects and paths are written as JSON."""
        flat = self._flat()
        for start in range(0, len(self) or 1, ROWS_AT_ONCE):
            columns = {}
            for name, item in flat.items():
                values = item.values.slice(start, ROWS_AT_ONCE)
                as_text = as_texts if kind_of(values) == "mixed" else json_texts
                is_nested = values.dtype.is_nested() or kind_of(values) in ("node", "edge")
                columns[name] = as_text(self._graph, values, item.carried) if is_nested else values
            write_csv(pl.DataFrame(columns), file, header=start == 0)

    @cached_property
    def _frame(self) -> pl.DataFrame:
        first = self._items[0].values
        if len(self._items) == 1 and _is_record(first.dtype) and is_plain(frame := first.struct.unnest()):
            return frame
        self._require_room("a frame", lambda sample: int(sample._frame.estimated_size()))
        columns = {item.name: plain_column(self._graph, item.values, item.carried) for item in self._items}
        only = next(iter(columns.values()))
        is_spread = len(columns) == 1 and isinstance(only.dtype, pl.Struct)
        return only.struct.unnest() if is_spread else pl.DataFrame(columns)

    def _require_room(self, form: str, size_of: Callable[[Table], int]) -> None:
        """Nodes, edges and paths are held as positions, and take up to fifty times as much once spelt out."""
        if len(self) > ROWS_AT_ONCE:
            rows = np.linspace(0, len(self) - 1, _SAMPLED_ROWS, dtype=np.uint32)
            sample = self._with([item._replace(values=arrays.take(item.values, rows)) for item in self._items])
            advice = "Iterate over the table, write it as CSV, or return fewer rows."
            require_machine_memory(
                size_of(sample) * len(self) // _SAMPLED_ROWS, f"{len(self):,} rows as {form}", advice
            )

    def _flat(self) -> dict[str, Returned]:
        """Spread objects, nodes and edges over a column per key."""
        flat = {}
        for item in self._items:
            values, kind = item.values, kind_of(item.values)
            if kind in ("node", "edge"):
                parts = {
                    key: from_stored(part)
                    for key, part in fields(plain_column(self._graph, values, item.carried)).items()
                }
            else:
                parts = fields(values) if kind == "object" and isinstance(values.dtype, pl.Struct) else {"": values}
            for key, part in parts.items():
                name = item.name if not key else key if len(self._items) == 1 else f"{item.name}.{key}"
                while name in flat:
                    name += "_"
                flat[name] = item._replace(values=part, carried=item.carried.under(key))
        return flat

    @property
    def _main(self) -> str:
        main = self._run.shape.main_column if self._run else None
        others = (name for name in self._frame.columns if not name.rsplit(".")[-1].startswith("_"))
        if (main := main or next(others, None)) is None:
            raise ArgumentError("The table has no column of values, only identifiers.")
        return main

    def _column(self, name: str) -> pl.Series:
        found = next((column for column in self._frame.columns if name in (column, column.rsplit(".")[-1])), None)
        if found is None:
            raise unknown_name("column", name, self._frame.columns, "This needs a row per node, and the table has")
        return self._frame[found]

    def _best(self, count: int, *, descending: bool) -> Table:
        if not isinstance(count := from_user(count), int) or count < 0:
            raise ArgumentError(f"k must be an integer of 0 or more, not {count!r}.")
        rows = arrays.best_rows([self._column(self._main)], [descending], count)
        return self._with([item._replace(values=arrays.take(item.values, rows)) for item in self._items])

    def _slice(self, start: int, count: int) -> Table:
        return self._with([item._replace(values=item.values.slice(start, count)) for item in self._items])

    def _with(self, items: list[Returned]) -> Table:
        return Table(items, self._graph, self.warnings)


def _is_record(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Struct) and kind_of_dtype(dtype) == "object"


def _deep_size(value: Any) -> int:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sys.getsizeof(value) + sum(map(_deep_size, members))


def _converted(convert: Any, library: str) -> Any:
    try:
        return convert()
    except ImportError as error:
        raise Error(f"This needs {library}: pip install {library}") from error
    except ValueError as error:  # such as lists nested deeper than Arrow goes
        raise Error(f"{library} cannot hold this table: {error}") from error
