"""Finds how many rows of a write can run at once: those before the first that reads what an earlier one writes."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from uql.executor.reads.selection import Pairs
from uql.values.batch import Batch
from uql.values.kinds import kind_of
from uql.values.terms import Apply, Slot, Term
from uql_engine import arrays
from uql_engine.arrays import MISSING
from uql_engine.graph.schema import Kind

ANYWHERE = "\0anywhere"  # stands for elements that are computed, and so not known before the row runs


def slots_reading(terms: Iterable[Term | None], properties: Collection[str]) -> set[str]:
    """Return the slots whose elements have one of the properties read."""
    parts = (part for term in terms if term for part in term.walk() if isinstance(part, Apply))
    targets = (
        part.arguments[0] for part in parts if part.operation.name[0] == "." and part.operation.name[1:] in properties
    )
    return {target.name if isinstance(target, Slot) else ANYWHERE for target in targets if target.slots}


def elements_read(slots: Iterable[str], kind: Kind, batch: Batch) -> list[Pairs] | None:
    """Return which elements each row reads, or None if it could be any."""
    reads = []
    for slot in slots:
        held = kind_of(batch.columns[slot]) if slot in batch.columns else "mixed"
        if held == "mixed":
            return None
        if held == kind:
            reads.append((arrays.indices(0, batch.size), batch.indices(slot)))
    return reads


def independent_rows(size: int, reads: list[Pairs] | None, writes: Pairs) -> int:
    if reads is None:
        return 1
    if not reads or size == 1:
        return size
    written, first = np.unique(writes[1], return_index=True)
    first_writer = np.append(writes[0][first], MISSING)
    for rows, positions in reads:
        writer = first_writer[np.minimum(arrays.slots_in(written, positions), len(written))]
        size = int(rows[(writer < rows) & (positions != MISSING)].min(initial=size))
    return size
