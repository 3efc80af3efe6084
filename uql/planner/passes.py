"""Improves a planned block, in the order of `finish`."""

from __future__ import annotations

from uql.planner.stages import NO_LIMIT, Hops, Scan, Spread, Walk, slots_in
from uql.planner.steps import RUN, TIMES, Aggregate, Block, Compute, Cut, Search, Sort, Step
from uql.values.terms import Slot


def finish(block: Block) -> None:
    _mark_needed_slots(block)
    for step in block.steps:
        if isinstance(step, Cut) and step.limit != NO_LIMIT:
            _push_limit(step.inputs[0], step.limit)
        elif isinstance(step, Aggregate) and step.inputs:
            _count_without_listing(step)


def _mark_needed_slots(block: Block) -> None:
    for item in block.items:
        item.step.needed |= {item.slot}
    for step in {item.step for item in block.items}:
        step.readers += 1
    carried: dict[Step, frozenset[str]] = {}
    for step in block.steps:
        carried[step] = frozenset(step.makes()).union(*(carried[source] for source in step.inputs))
    for step in reversed(block.steps):
        step.needed |= {RUN, TIMES}
        for source in step.inputs:
            source.needed |= (step.needed | step.reads()) & carried[source]
            source.readers += 1


def _push_limit(step: Step, rows: int) -> None:
    """Tell the sort or search that feeds a `limit` how few rows are wanted."""
    while step.readers == 1:
        if isinstance(step, Sort):
            step.top = rows if step.top == NO_LIMIT else min(step.top, rows)
        elif isinstance(step, Search) and isinstance(last := step.stages[-1], Scan | Walk | Hops | Spread):
            last.limit = rows if last.limit == NO_LIMIT else min(last.limit, rows)
        if not isinstance(step, Compute | Cut) or not step.inputs:
            return
        rows += step.skip if isinstance(step, Cut) else 0
        step = step.inputs[0]


def _count_without_listing(step: Aggregate) -> None:
    """Where paths feed nothing but `count`, let the walk say how many there are."""
    if not step.measures or any(
        m.function != "count" or m.distinct or not isinstance(m.value, Slot) for m in step.measures
    ):
        return
    source, read = step.inputs[0], step.needed | slots_in(step.keys)
    if isinstance(source, Compute) and source.readers == 1 and source.inputs:  # the keys of a `group by`
        source, read = source.inputs[0], read | source.reads()
    if isinstance(source, Search) and source.readers == 1 and not source.optional:
        walk = source.stages[-1]
        if isinstance(walk, Walk) and walk.limit == NO_LIMIT and walk.path_slot not in read:
            walk.counted = frozenset(source.defines) - read
