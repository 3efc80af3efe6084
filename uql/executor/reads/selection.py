"""Applies selectors: to list the elements that pass for each row, or to test given elements."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from uql.executor.chunks import BATCH_ROWS, FIRST_ROWS, Quota, spans
from uql.executor.context import Context
from uql.executor.reads.joins import equal_rows
from uql.planner.filters import ITSELF
from uql.planner.stages import NO_LIMIT, Anchor, Selector
from uql.values.batch import ONE_ROW, Batch
from uql.values.kinds import NUMBERS, broadcast, described, kind_of, variants
from uql.values.operation import is_whole
from uql.values.terms import THIS, Term
from uql_engine import arrays
from uql_engine.arrays import MISSING, NO_INDICES, Array, Indices, Ints, Mask
from uql_engine.errors import Error, MismatchError
from uql_engine.graph.paths import EDGE
from uql_engine.graph.schema import Kind

Pairs = tuple[Indices, Indices]  # rows, ascending, and an element's position for each
_MASK_AFTER = 8  # once an eighth of the elements have been tested, all are tested at once


def elements_column(kind: Kind, positions: Indices) -> pl.Series:
    return pl.Series(positions) if kind == "node" else pl.Series(positions.view(np.int32), dtype=EDGE)


def pair_keys(rows: Indices, positions: Indices) -> Array:
    return rows.astype(np.int64) << 32 | positions


def distinct_pairs(rows: Indices, positions: Indices) -> Pairs:
    """Sort pairs and drop repeats."""
    if arrays.is_ascending(rows):
        return rows, positions
    keys = arrays.distinct(pair_keys(rows, positions))
    return (keys >> 32).astype(np.uint32), keys.astype(np.uint32)


def anchored(anchor: Anchor, kind: Kind, batch: Batch, context: Context) -> Pairs:
    """Look up the elements that an anchor names for each row."""
    if batch.size == 1 and (node := anchor.named_node(context.graph, context.parameters)) is not None:
        return np.zeros(1, np.uint32), np.array([node], np.uint32)
    found: list[Pairs] = []
    try:
        for rows, values in variants(anchor.value.column(batch, context)):
            is_list = kind_of(values) == "list" and anchor.form != "one"
            if anchor.form == "list" and not is_list:
                raise MismatchError(f"needs a list, not {described(kind_of(values))}")
            if is_list:
                members, lengths = arrays.flatten(values)
                owners = np.repeat(rows, lengths)
                found += [_look_up(anchor, kind, owners[at], part, context) for at, part in variants(members)]
            else:
                found.append(_look_up(anchor, kind, rows, values, context))
    except MismatchError as error:
        raise context.source.within(anchor.span, error) from None
    if len(found) != 1:
        found = [
            (np.concatenate([NO_INDICES, *(f[0] for f in found)]), np.concatenate([NO_INDICES, *(f[1] for f in found)]))
        ]
    return distinct_pairs(*found[0])


def _look_up(anchor: Anchor, kind: Kind, rows: Indices, values: pl.Series, context: Context) -> Pairs:
    graph, key, given = context.graph, anchor.key, kind_of(values)
    named = graph.elements(kind if key in (ITSELF, "_uuid") else "node")
    by_id = key in ("_id", "_from", "_to")
    if given == "text" and by_id:
        positions = graph.find_ids(values)
    elif given in NUMBERS and not by_id:
        whole = arrays.keep_where(values, is_whole(values)) if given == "double" else values
        positions = named.find_uuids(whole.cast(pl.Int64, strict=False))
    elif given == kind and key == ITSELF:
        positions = named.unless_deleted(arrays.to_indices(values))
    elif anchor.form == "list" or not len(values):
        return NO_INDICES, NO_INDICES
    elif key == ITSELF:
        hint = {"text": ' To select by _id, write {_id == "..."}.', "object": " Give its ._uuid."}.get(given, "")
        raise MismatchError(
            f"a filter of {kind}s takes {{condition}}, {kind}s or _uuids, not {described(given)}.{hint}"
        )
    else:
        raise MismatchError(f"cannot compare {key} with {described(given)}")
    if len(positions) and positions.max() == MISSING:
        rows, positions = rows[positions != MISSING], positions[positions != MISSING]
    if named.kind == kind:
        return rows, positions
    arcs = graph.neighbors.arcs(positions, "in" if key.startswith("_to") else "out")
    arcs = arcs.where(graph.ends(arcs.edges)[key.startswith("_to")] == positions[arcs.origins])
    return rows[arcs.origins], arcs.edges


class Tester:
    """Tests elements against one selector, on one snapshot."""

    def __init__(self, selector: Selector, context: Context) -> None:
        self.selector, self.context = selector, context
        self._elements = context.graph.elements(selector.kind)
        self._tested = 0
        self._mask: Mask | None = None
        self._mask_tried = False
        self._fixed: Indices | None = None

    @staticmethod
    def of(selector: Selector, context: Context) -> Tester:
        return context.remembered(selector, lambda: Tester(selector, context))

    def fixed(self) -> Indices:
        """The elements that an anchor names where it reads no row, ascending."""
        if self._fixed is None:
            assert self.selector.anchor
            self._fixed = anchored(self.selector.anchor, self.selector.kind, ONE_ROW, self.context)[1]
        return self._fixed

    def mask(self) -> Mask | None:
        """The verdict of `own` on every position; None if that fails, perhaps on elements that no search meets."""
        if not self._mask_tried and (own := self.selector.own) is not None:
            self._mask_tried = True
            size = self._elements.size
            try:
                pieces = (
                    arrays.indices(start, min(start + BATCH_ROWS, size)) for start in range(0, size or 1, BATCH_ROWS)
                )
                self._mask = np.concatenate([self._holds(own, ONE_ROW, NO_INDICES, piece) for piece in pieces])
            except Error:
                self._mask = None
        return self._mask

    def passing(self, batch: Batch, rows: Indices, positions: Indices, *, anchor: bool = True) -> Indices | None:
        """Return which of the (row, element) pairs pass; None stands for all."""
        selector = self.selector
        kept: Indices | None = None
        tests = (
            self._is_anchored if anchor and selector.anchor else None,
            selector.own and self._own,
            selector.rest and self._rest,
        )
        for test in tests:
            if test and len(positions) and not (verdicts := test(batch, rows, positions)).all():
                chosen = arrays.indices_of(verdicts)
                rows, positions = rows[chosen] if selector.slots else rows, positions[chosen]
                kept = chosen if kept is None else kept[chosen]
        return kept

    def _is_anchored(self, batch: Batch, rows: Indices, positions: Indices) -> Mask:
        anchor = self.selector.anchor
        assert anchor
        if not anchor.value.slots:
            fixed = self.fixed()
            return positions == fixed[0] if len(fixed) == 1 else np.isin(positions, fixed)
        named_rows, named = anchored(anchor, self.selector.kind, batch, self.context)
        if len(named) == batch.size and arrays.is_ascending(named_rows):
            return named[rows] == positions
        return arrays.slots_in(pair_keys(named_rows, named), pair_keys(rows, positions)) != MISSING

    def _own(self, batch: Batch, rows: Indices, positions: Indices) -> Mask:
        assert self.selector.own
        self._tested += len(positions)
        wants_mask = self._mask_tried or (
            self._tested * _MASK_AFTER > self._elements.size and not arrays.is_consecutive(positions)
        )
        mask = self.mask() if wants_mask else None
        return self._holds(self.selector.own, ONE_ROW, rows, positions) if mask is None else mask.take(positions)

    def _rest(self, batch: Batch, rows: Indices, positions: Indices) -> Mask:
        assert self.selector.rest
        return self._holds(self.selector.rest, batch, rows, positions)

    def _holds(self, term: Term, batch: Batch, rows: Indices, positions: Indices) -> Mask:
        columns = {**batch.take(rows, term.slots).columns, THIS: elements_column(self.selector.kind, positions)}
        return term.mask(Batch(len(positions), columns), self.context)


def matches(selector: Selector, batch: Batch, context: Context, quota: Quota | None = None) -> Iterator[Pairs]:
    """Yield the elements that pass for each row. With a `quota`, it may leave out those past the limit."""
    tester, anchor = Tester.of(selector, context), selector.anchor
    limit = NO_LIMIT if quota is None else quota.limit

    def tested(rows: Indices, positions: Indices) -> Pairs:
        context.job.check()
        kept = tester.passing(batch, rows, positions, anchor=False)
        return (rows, positions) if kept is None else (rows[kept], positions[kept])

    if anchor and anchor.value.slots:
        yield tested(*anchored(anchor, selector.kind, batch, context))
    elif batch.size == 1:
        for positions in [tester.fixed()] if anchor else _live(selector.kind, context, small_first=limit != NO_LIMIT):
            if selector.own and not selector.rest:  # the commonest scan never needs its verdicts outside Polars
                context.job.check()
                elements = elements_column(selector.kind, positions)
                verdicts = selector.own.verdicts(Batch(len(positions), {THIS: elements}), context)
                positions = arrays.to_indices(elements.filter(broadcast(verdicts, len(positions))))
                yield np.zeros(len(positions), np.uint32), positions
            else:
                yield tested(np.zeros(len(positions), np.uint32), positions)
    elif batch.size:
        pool, starts, counts = _candidates(selector, batch, context)
        if selector.rest is None and limit != NO_LIMIT:
            counts = np.minimum(counts, limit)
        for rows, members in spans(starts, counts):
            wanting = None if quota is None else quota.wanting(rows)
            rows, members = (rows, members) if wanting is None else (rows[wanting], members[wanting])
            yield (rows, pool[members]) if selector.rest is None else tested(rows, pool[members])


def all_matches(selector: Selector, batch: Batch, context: Context, limit: int = NO_LIMIT) -> Pairs:
    anchor = selector.anchor
    if anchor and anchor.form == "one" and selector.kind == "node" and not (selector.own or selector.rest) and limit:
        return anchored(anchor, "node", batch, context)  # at most one for each row
    quota, found = Quota(batch.size, limit), [(NO_INDICES, NO_INDICES)]
    for rows, positions in matches(selector, batch, context, quota):
        keep = quota.admit(rows)
        found.append((rows, positions) if keep is None else (rows[keep], positions[keep]))
        if quota.is_full:
            break
    return np.concatenate([rows for rows, _ in found]), np.concatenate([positions for _, positions in found])


def mask_of(selector: Selector, row: Batch, context: Context) -> Mask | None:
    """Mark the positions that pass for one row; None stands for all."""
    if selector.is_open:
        return None
    mask = np.zeros(context.graph.elements(selector.kind).size, np.bool_)
    mask[all_matches(selector, row, context)[1]] = True
    return mask


def _live(kind: Kind, context: Context, *, small_first: bool) -> Iterator[Indices]:
    elements = context.graph.elements(kind)
    start, size = 0, FIRST_ROWS if small_first else BATCH_ROWS
    while start < elements.size:
        yield elements.live(start, min(start + size, elements.size))
        start, size = start + size, min(8 * size, BATCH_ROWS)


def _candidates(selector: Selector, batch: Batch, context: Context) -> tuple[Indices, Ints, Ints]:
    """Return the elements that pass what reads no row, and the run of them that each row must try."""
    unrelated = Selector(selector.kind, selector.anchor, selector.own)
    pool = context.remembered((selector, "pool"), lambda: all_matches(unrelated, ONE_ROW, context)[1])
    elements = Batch(len(pool), {THIS: elements_column(selector.kind, pool)})
    if selector.join and (found := equal_rows(selector.join[::-1], batch, elements, context)):
        return pool[found[0]], found[1], found[2]
    return pool, np.zeros(batch.size, np.int64), np.full(batch.size, len(pool))
