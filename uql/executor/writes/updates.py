"""`update` and `delete`."""

from __future__ import annotations

import numpy as np

from uql.executor.chunks import earlier_equals
from uql.executor.context import Context
from uql.executor.reads.selection import Pairs, all_matches, elements_column
from uql.executor.writes.dependencies import elements_read, independent_rows, slots_reading
from uql.planner.stages import NO_LIMIT, Selector, terms_in
from uql.planner.steps import Delete, Update
from uql.values.batch import Batch
from uql.values.storing import stored_form
from uql.values.terms import THIS
from uql_engine import arrays
from uql_engine.arrays import NO_INDICES, Indices


def delete(step: Delete, batch: Batch, context: Context) -> Batch:
    width = batch.size if step.limit == NO_LIMIT else 1  # under a limit, a run finds what those before it left
    for start in range(0, batch.size, width):
        positions = arrays.distinct(
            all_matches(step.selector, batch.slice(start, start + width), context, step.limit)[1]
        )
        if len(positions):
            graph = context.graph
            context.write(
                graph.without_nodes(positions) if step.selector.kind == "node" else graph.without_edges(positions)
            )
    return batch


def update(step: Update, batch: Batch, context: Context) -> Batch:
    selector, names = step.selector, {name for name, _ in step.settings}
    in_filter = slots_reading(terms_in(selector), names)
    watched = in_filter | slots_reading((term for _, term in step.settings), names)

    def reads(part: Batch, writes: Pairs) -> list[Pairs] | None:
        found = elements_read(watched - {THIS}, selector.kind, part)
        if found is None or THIS not in watched:
            return found
        if THIS not in in_filter:
            return [*found, writes]
        return (
            None
            if selector.anchor is None
            else [*found, all_matches(Selector(selector.kind, selector.anchor), part, context)]
        )

    order = arrays.indices(0, batch.size)
    if watched and selector.anchor and not slots_reading([selector.anchor.value], names) and batch.size > 1:
        named = all_matches(Selector(selector.kind, selector.anchor), batch, context)
        others = elements_read(watched - {THIS}, selector.kind, batch)
        is_one_each = len(named[0]) == batch.size and arrays.is_ascending(named[0])
        if is_one_each and others is not None and all(np.array_equal(named[1], read) for _, read in others):
            # Rows meet only on their own element, so every element's first row can go first, then every second.
            order = np.argsort(earlier_equals(named[1]), kind="stable").astype(np.uint32)
    start, width, done = 0, batch.size, [(NO_INDICES, NO_INDICES)]
    while start < batch.size:
        is_serial = THIS in in_filter and selector.anchor is None
        chosen = order[start : start + (1 if is_serial else width)]
        part = batch.take(chosen, step.reads())
        rows, positions = all_matches(selector, part, context, step.limit)
        count = independent_rows(part.size, reads(part, (rows, positions)), (rows, positions))
        rows, positions = rows[rows < count], positions[rows < count]
        _set(step, part.take(rows), positions, context)
        done.append((chosen[rows], positions))
        start, width = start + count, 2 * count
    rows, positions = (np.concatenate(column) for column in zip(*done, strict=True))
    in_order = np.argsort(rows, kind="stable")
    return batch.take(rows[in_order], step.needed).plus(
        {step.slot: elements_column(selector.kind, positions[in_order])}
    )


def _set(step: Update, rows: Batch, positions: Indices, context: Context) -> None:
    kind = step.selector.kind
    rows = rows.plus({THIS: elements_column(kind, positions)})
    elements = context.graph.elements(kind)
    for schema, mask in elements.by_schema(positions):
        members, values = rows.take(arrays.indices_of(mask)), {}
        for name, term in step.settings:
            if name in schema.properties:
                with context.source.blame(term.span):
                    values[name] = stored_form(context.graph, term.column(members, context), schema.properties[name])
        elements = elements.with_values(schema.name, positions[mask], values)
    context.write(context.graph.with_elements(elements))
