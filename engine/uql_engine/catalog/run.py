"""Runs an algorithm on a view, and turns its output into the rows that users see."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct, field

from uql_engine import arrays
from uql_engine.catalog.declaration import Call
from uql_engine.catalog.graph_parameters import Weight
from uql_engine.catalog.plugins import ReadOnlyView, contained
from uql_engine.catalog.shape import ROW, Columns, Output, Ref, Rows, Shape
from uql_engine.catalog.showing import shown
from uql_engine.errors import DataError
from uql_engine.graph.paths import PATH
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job
from uql_engine.runtime.memory import RowTally

_DTYPES: dict[Any, pl.DataType] = {
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
    str: pl.String(),
    list[float]: pl.List(pl.Float64),
    list[int]: pl.List(pl.Int64),
    Ref.NODE: pl.UInt32(),
    Ref.EDGE: pl.UInt32(),
    Ref.NODE_LIST: pl.List(pl.UInt32),
    Ref.PATH: PATH,
}


class _KeptRows(Struct):
    table: str | None
    room: int | None
    frames: list[pl.DataFrame] = field(default_factory=list)

    def note(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.room is None:
            self.frames.append(frame)
        elif self.room:
            self.frames.append(frame.head(self.room))
            self.room -= len(self.frames[-1])
        return frame


class Run:
    """One call of an algorithm. Creating it does the work, except for what the algorithm defers."""

    def __init__(self, call: Call, view: GraphView) -> None:
        self.call, self.shape = call, call.shape
        self.weight: str | None = None
        self._kept: _KeptRows | None = None
        for parameter, given_as, value in call.given.values():
            if isinstance(parameter.about, Weight):
                view, self.weight = parameter.about.apply(value, given_as, view), " + ".join(value)
        self.view = view = ReadOnlyView.over(view) if call.algorithm.is_plugin else view
        bound = {name: each.parameter.about.bind(each.value, each.given_as, view) for name, each in call.given.items()}
        own = call.algorithm.own_parameters
        self._picked = None if "ids" in own else bound.get("ids")
        current_job().stage = call.algorithm.name
        with self._guard():
            output = call.algorithm.function(view, **{name: value for name, value in bound.items() if name in own})
        self._output = output if isinstance(output, Output) else Output(output)
        if "max_iterations" in own and "converged" in self.shape.stats:
            self._warn_if_cut_short()

    def picking(self, call: Call) -> Run:
        """Answer a call that differs only in the shared `ids`, which picks rows, from the work that is done."""
        other, (parameter, given_as, value) = copy(self), call.given["ids"]
        other.call, other._picked = call, parameter.about.bind(value, given_as, self.view)
        return other

    @property
    def direction(self) -> str | None:
        """The direction in which edges were followed, or None if they played no part."""
        direction = self.call.values.get("direction", self.shape.direction)
        return "both" if direction and self.view.topology.symmetric else direction

    @cached_property
    def stats(self) -> dict[str, Any]:
        return {name: self._statistic(name) for name in self.shape.stats}

    def _statistic(self, name: str) -> Any:
        with self._guard():
            self._require([name], self._given_stats, "statistic")
            value = self._given_stats[name]
            value = value() if callable(value) else value
        return value.item() if isinstance(value, np.generic) else value

    @cached_property
    def _given_stats(self) -> Mapping[str, Any]:
        return self._output.stats() if callable(self._output.stats) else self._output.stats

    def _guard(self) -> AbstractContextManager[None]:
        algorithm = self.call.algorithm
        return contained(f"The plug-in {algorithm.name}") if algorithm.is_plugin else nullcontext()

    def batches(self, table: str | None = None) -> Iterator[pl.DataFrame]:
        """Yield at least one frame of the results, or of another table, as users see them."""
        for frame in self.indexed_batches(table):
            yield shown(frame, self.shape.table(table), self.view)

    def indexed_batches(self, table: str | None = None) -> Iterator[pl.DataFrame]:
        """Yield the rows that `ids`, `order` and `limit` leave, still in terms of the view's indices."""
        frames, kept = self._picked_batches(table), self._kept
        if kept is None or kept.table != table or kept.frames:
            return frames
        return map(kept.note, frames)

    def keep_rows(self, table: str | None, most: int | None) -> None:
        """Hold on to the first rows of a table, by default all, when they are next read."""
        self._kept = _KeptRows(table, most)

    @property
    def defers_kept_rows(self) -> bool:
        """Whether they have yet to be computed."""
        assert self._kept is not None
        return not self._kept.frames and callable(self._rows(self._kept.table))

    def kept_rows(self) -> pl.DataFrame:
        assert self._kept is not None
        if not self._kept.frames:
            for _ in self.indexed_batches(self._kept.table):
                if self._kept.room == 0:
                    break
        return pl.concat(self._kept.frames)

    def _rows(self, table: str | None) -> Rows:
        return self._output.rows if table is None else self._output.tables[table]

    def _picked_batches(self, table: str | None) -> Iterator[pl.DataFrame]:
        shape, limit = self.shape.table(table), self.call.values["limit"]
        frames = self._frames(table)
        if (order := self.call.values["order"] or shape.order) and shape.main_column:
            frames = iter([_sorted(frames, shape, order == "desc", limit)])
        for frame in frames:
            yield frame if limit < 0 else frame.head(limit)
            if limit >= 0 and (limit := limit - len(frame)) <= 0:
                return

    def _frames(self, table: str | None) -> Iterator[pl.DataFrame]:
        shape = self.shape.table(table)
        empty = True
        with self._guard():
            rows = self._rows(table)
            produced = rows() if callable(rows) else rows
            if not isinstance(produced, Mapping | Iterator):
                raise DataError(f"{self.call.algorithm.name} must return a dict of columns, or an Output.")
            for columns in [produced] if isinstance(produced, Mapping) else produced:
                current_job().check()
                empty = False
                yield self._frame(columns, shape)
            if empty:
                yield self._frame({name: [] for name in (ROW, *shape.columns)}, shape)

    def _frame(self, columns: Columns, shape: Shape) -> pl.DataFrame:
        self._require(shape.columns, columns, "column")
        typed = [_typed(name, columns[name], kind) for name, kind in shape.columns.items()]
        picked = self._picked if shape.per == "node" else None
        if picked is not None and ROW not in columns and not self.call.algorithm.is_plugin:  # a look-up, not a scan
            return pl.DataFrame([pl.Series(ROW, picked), *(arrays.take(column, picked) for column in typed)])
        if shape.per:
            count = self.view.node_count if shape.per == "node" else self.view.edge_count
            typed.insert(0, _typed(ROW, columns[ROW] if ROW in columns else arrays.indices(0, count), Ref.NODE))
        for column in typed:
            if len(column) != len(typed[0]):
                name = self.call.algorithm.name
                raise DataError(f'{name} gave {len(column)} values of "{column.name}" for {len(typed[0])} rows.')
        if self.call.algorithm.is_plugin:
            self._check_indices(typed, shape)
        frame = pl.DataFrame(typed)
        return frame if picked is None else frame.filter(pl.col(ROW).is_in(pl.Series(picked).implode()))

    def _check_indices(self, columns: list[pl.Series], shape: Shape) -> None:
        for column in columns:
            kind = shape.columns.get(column.name, Ref.NODE if shape.per == "node" else Ref.EDGE)
            count = self.view.edge_count if kind is Ref.EDGE else self.view.node_count
            indices = arrays.flatten(column)[0] if kind is Ref.NODE_LIST else column
            is_missing = column.name == ROW and column.null_count()
            if kind in (Ref.NODE, Ref.EDGE, Ref.NODE_LIST) and (is_missing or (indices >= count).any()):
                raise DataError(f'{self.call.algorithm.name} gave an index outside the graph in "{column.name}".')

    def _require(self, declared: Any, produced: Mapping[str, Any], what: str) -> None:
        for name in declared:
            if name not in produced:
                raise DataError(f'{self.call.algorithm.name} declares the {what} "{name}", but did not give it.')

    def _warn_if_cut_short(self) -> None:
        values, most = self.call.values, self.call.values["max_iterations"]
        rounds = self._statistic("iterations") if "iterations" in self.shape.stats else most
        if not self._statistic("converged") and rounds >= most and values.get("loop_num") is None:
            name = self.call.algorithm.name
            current_job().warn(f"{name} stopped at max_iterations ({most}) before it converged.")


def _typed(name: str, values: Any, kind: Any) -> pl.Series:
    if kind in (Ref.NODE, Ref.EDGE) and isinstance(values, np.ndarray):
        return arrays.from_indices(values).alias(name)
    column = values.alias(name) if isinstance(values, pl.Series) else pl.Series(name, values, strict=False)
    return column if kind is object or column.dtype == _DTYPES[kind] else column.cast(_DTYPES[kind])


def _sorted(frames: Iterator[pl.DataFrame], shape: Shape, descending: bool, limit: int) -> pl.DataFrame:
    """Sort by the main value, nulls last. With a limit, only the best rows so far are kept."""
    main = shape.main_column
    assert main is not None
    names, directions = ([main, ROW], [descending, False]) if shape.per else ([main], [descending])

    def best(frame: pl.DataFrame) -> pl.DataFrame:
        return frame[arrays.best_rows([frame[name] for name in names], directions, limit)]

    held: list[pl.DataFrame] = []
    rows, tally = 0, RowTally()
    for frame in frames:
        held.append(frame)
        rows += len(frame)
        if 0 <= 2 * limit < rows:
            held, rows, tally = [best(pl.concat(held))], limit, RowTally()
        tally.add(len(held[-1]), held[-1].get_columns())
    return best(pl.concat(held))
