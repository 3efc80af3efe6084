"""Gives an algorithm's whole result without streams. It imports no planner, so neither does a plain `db.algo` call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import polars as pl

from uql.executor.returned import Returned
from uql.values.convert import concat
from uql.values.kinds import objects_of
from uql_engine.catalog.declaration import Algorithm
from uql_engine.catalog.run import Run
from uql_engine.errors import past_limit
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.view import GraphView
from uql_engine.runtime.memory import RowTally


def whole_result(algorithm: Algorithm, given: Mapping[str, Any], graph: Graph) -> Returned:
    """Give what `algo(name).params(given)` does."""
    for name in given:  # a wrong name is reported before a wrong value
        algorithm.argument(name, None)
    call = algorithm.call([algorithm.argument(name, value) for name, value in given.items()])
    try:
        run = Run(call, GraphView.of(graph))
        return Returned(algorithm.name, all_rows(run), None, run=run)
    except (RecursionError, MemoryError) as error:
        raise past_limit(error) from None


def all_rows(run: Run) -> pl.Series:
    pieces, tally = [], RowTally()
    for rows in map(objects_of, run.batches()):
        tally.add(len(rows), [rows])
        pieces.append(rows)
    return concat(pieces, rechunk=False)
