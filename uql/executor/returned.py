"""What a statement hands to its result."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from uql.values.presenting import BARE, Carried
from uql_engine.catalog.run import Run


class Returned(NamedTuple):
    """One item of a result. Items with the same `stream` line up row by row; `run` made them, if an algorithm did."""

    name: str
    values: pl.Series
    stream: object
    carried: Carried = BARE
    run: Run | None = None
