"""Bound expressions. Each evaluates over a batch to a column, or to one value that stands for every row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import polars as pl
from msgspec import Struct

from uql.values.batch import Batch
from uql.values.comparison import is_true, truth
from uql.values.convert import assemble, from_python
from uql.values.kinds import broadcast, check_depth, depth_of, described, kind_of, simplified, variants
from uql.values.operation import Operation
from uql.values.source import Source
from uql_engine import arrays
from uql_engine.arrays import Indices, Mask
from uql_engine.errors import Error, MismatchError
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime.memory import require_room_for_values
from uql_grammar import Span

THIS, PREVIOUS_NODE, PREVIOUS_EDGE = "\0this", "\0prev_n", "\0prev_e"
NOW = "\0now"  # the parameter that holds the time at which the statement began


class Environment(Struct, dict=True):
    graph: Graph
    source: Source
    parameters: Mapping[str, Any]

    @cached_property
    def _parameter_columns(self) -> dict[str, pl.Series]:
        return {}

    def parameter(self, name: str) -> pl.Series:
        if name not in self._parameter_columns:
            self._parameter_columns[name] = from_python([self.parameters[name]])
        return self._parameter_columns[name]


class Holds(Struct, frozen=True):
    """What the planner knows of a value, so that it can check names before any row exists."""

    kind: str | None = None
    member: Holds | None = None  # of a list
    columns: tuple[str, ...] | None = None  # of an algorithm's row


UNKNOWN = Holds()


class _TermKeywords(Struct, frozen=True, eq=False, dict=True, kw_only=True):
    holds: Holds = UNKNOWN


class Term(_TermKeywords, frozen=True):
    span: Span

    def evaluate(self, batch: Batch, environment: Environment) -> pl.Series:
        raise NotImplementedError

    def parts(self) -> tuple[Term, ...]:
        return ()

    def walk(self) -> Iterator[Term]:
        yield self
        for part in self.parts():
            yield from part.walk()

    @cached_property
    def slots(self) -> frozenset[str]:
        return frozenset().union(*(part.slots for part in self.parts()))

    @cached_property
    def can_fail(self) -> bool:
        """Whether some values could raise, so that a filter must not run ahead of what guards it."""
        return any(part.can_fail for part in self.parts())

    def column(self, batch: Batch, environment: Environment) -> pl.Series:
        return broadcast(self.evaluate(batch, environment), batch.size)

    def verdicts(self, batch: Batch, environment: Environment) -> pl.Series:
        try:
            return truth(self.evaluate(batch, environment))
        except MismatchError as error:
            raise environment.source.within(self.span, error) from None

    def mask(self, batch: Batch, environment: Environment) -> Mask:
        """Mark the rows for which this condition is true."""
        return is_true(broadcast(self.verdicts(batch, environment), batch.size))


class Constant(Term, frozen=True):
    value: pl.Series

    def evaluate(self, batch: Batch, environment: Environment) -> pl.Series:
        return self.value if batch.size else self.value.clear()


class Parameter(Term, frozen=True):
    name: str

    def evaluate(self, batch: Batch, environment: Environment) -> pl.Series:
        return broadcast(environment.parameter(self.name), min(batch.size, 1))


class Slot(Term, frozen=True):
    name: str

    def evaluate(self, batch: Batch, environment: Environment) -> pl.Series:
        return batch.columns[self.name]

    @cached_property
    def slots(self) -> frozenset[str]:
        return frozenset({self.name})


class Apply(Term, frozen=True):
    operation: Operation
    arguments: tuple[Term, ...]

    def evaluate(self, batch: Batch, environment: Environment) -> pl.Series:
        arguments = [argument.evaluate(batch, environment) for argument in self.arguments]
        try:
            result = self.operation(environment.graph, *arguments)
            if isinstance(result.dtype, pl.String | pl.List):  # which `reduce` can double at each step
                require_room_for_values(result, len(result))
            return result
        except Error as error:
            raise environment.source.within(self.span, error) from None

    def parts(self) -> tuple[Term, ...]:
        return self.arguments

    @cached_property
    def can_fail(self) -> bool:
        return self.operation.can_fail or any(argument.can_fail for argument in self.arguments)


class Logical(Term, frozen=True):
    """`&&` if `decisive` is false, `||` if it is true."""

    decisive: bool
    operands: tuple[Term, ...]

    def evaluate(self, batch: Batch, environment: Environment) -> pl.Series:
        result = self.operands[0].verdicts(batch, environment)
        for operand in self.operands[1:]:
            other = self._where_undecided(operand, result, batch, environment)
            result = result | other if self.decisive else result & other
        return result

    def _where_undecided(self, operand: Term, so_far: pl.Series, batch: Batch, environment: Environment) -> pl.Series:
        decided = broadcast(so_far if self.decisive else ~so_far, batch.size)
        if decided.sum() <= 0.98 * batch.size:
            # All rows at once is faster than gathering some; an error counts only if an undecided row gives it.
            try:
                return operand.verdicts(batch, environment)
            except Error:
                pass
        rows = arrays.indices_of(~is_true(decided))
        parts = [(rows, operand.verdicts(batch.take(rows, operand.slots), environment))] if len(rows) else []
        return assemble(batch.size, parts).cast(pl.Boolean)

    def parts(self) -> tuple[Term, ...]:
        return self.operands


class Case(Term, frozen=True):
    branches: tuple[tuple[Term, Term], ...]
    otherwise: Term | None

    def evaluate(self, batch: Batch, environment: Environment) -> pl.Series:
        def on(rows: Indices, term: Term) -> tuple[Indices, pl.Series]:
            return rows, term.evaluate(batch.take(rows, term.slots), environment)

        rows, parts = arrays.indices(0, batch.size), []
        for when, then in self.branches:
            if len(rows) and (taken := when.mask(batch.take(rows, when.slots), environment)).any():
                parts.append(on(rows[taken], then))
                rows = rows[~taken]
        if len(rows) and self.otherwise is not None:
            parts.append(on(rows, self.otherwise))
        return assemble(batch.size, parts)

    def parts(self) -> tuple[Term, ...]:
        last = () if self.otherwise is None else (self.otherwise,)
        return (*(term for branch in self.branches for term in branch), *last)


class Fold(Term, frozen=True):
    """`reduce`: step k runs once, on member k of every list that is long enough."""

    total: str
    start: Term
    member: str
    members: Term
    step: Term

    def evaluate(self, batch: Batch, environment: Environment) -> pl.Series:
        lists = as_lists(self.members, batch, environment)
        members, lengths = arrays.flatten(lists)
        firsts = arrays.starts_of(lengths)
        rows = arrays.indices_of(lists.is_not_null().to_numpy())
        totals, finished = arrays.take(self.start.column(batch, environment), rows), []
        for position in range(int(lengths.max(initial=0))):
            going = lengths[rows] > position
            if not going.all():
                finished.append((rows[~going], totals.filter(pl.Series(~going))))
                rows, totals = rows[going], totals.filter(pl.Series(going))
            bound = {self.total: totals, self.member: arrays.take(members, firsts[rows] + position)}
            totals = self.step.column(batch.take(rows, self.step.slots).plus(bound), environment)
            try:
                check_depth(depth_of(totals.dtype))
            except Error as error:
                raise environment.source.within(self.span, error) from None
        return assemble(batch.size, [*finished, (rows, totals)])

    def parts(self) -> tuple[Term, ...]:
        return self.start, self.members, self.step

    @cached_property
    def slots(self) -> frozenset[str]:
        return self.start.slots | self.members.slots | (self.step.slots - {self.total, self.member})

    @cached_property
    def can_fail(self) -> bool:
        return True


def as_lists(term: Term, batch: Batch, environment: Environment) -> pl.Series:
    """Evaluate a term that must give lists or nulls."""
    values = simplified(term.column(batch, environment))
    if kind_of(values) == "list":
        return values
    for _, part in variants(values):
        if kind_of(part) != "list":
            raise environment.source.within(
                term.span, MismatchError(f"a list is needed, not {described(kind_of(part))}")
            )
    return arrays.nulls(batch.size, pl.List(pl.Null))
