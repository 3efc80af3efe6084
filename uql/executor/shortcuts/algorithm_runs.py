"""Runs an algorithm on the whole graph without a statement, so that `db.algo` need not import the language."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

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
    pieces, tally = [], RowTally()
    try:
        run = Run(call, GraphView.of(graph))
        for rows in map(objects_of, run.batches()):
            tally.add(len(rows), [rows])
            pieces.append(rows)
        return Returned(algorithm.name, concat(pieces, rechunk=False), None, run=run)
    except (RecursionError, MemoryError) as error:
        raise past_limit(error) from None
