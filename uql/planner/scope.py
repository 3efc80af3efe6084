"""What the planner knows as it goes through a query: the aliases, and the stream that carries each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any, TypeVar

from msgspec import Struct, field

from uql.planner.stages import AlgorithmSite
from uql.planner.steps import Block, Product, Sort, Step, Uncollect
from uql.values.source import Source
from uql.values.terms import UNKNOWN, Holds, Slot
from uql_engine.catalog.registry import Registry
from uql_engine.errors import ArgumentError, Error
from uql_engine.graph.schema import check_name
from uql_engine.graph.snapshot import Graph
from uql_grammar import ast

S = TypeVar("S", bound=Step)


class Planning(Struct):
    """What all parts of one statement share."""

    graph: Graph
    source: Source
    registry: Registry
    arguments: Mapping[str, Any]
    parameters: dict[str, ast.Span] = field(default_factory=dict)
    fixed: dict[str, Any] = field(default_factory=dict)
    sites: dict[str, AlgorithmSite] = field(default_factory=dict)  # by the slot that holds the algorithm's results
    ordered: set[Step] = field(default_factory=set)  # the steps whose row order users can rely on
    _numbers: Iterator[int] = field(default_factory=count)

    def slot(self, span: ast.Span, holds: Holds = UNKNOWN) -> Slot:
        return Slot(span, f"#{next(self._numbers)}", holds=holds)

    def error(self, node: ast.Node, message: str | Error) -> Error:
        return self.source.at(node.span, ArgumentError(message) if isinstance(message, str) else message)


class Scope(Struct):
    """One side of a union, or one `call` body."""

    planning: Planning
    block: Block
    aliases: dict[str, Slot] = field(default_factory=dict)
    carriers: dict[str, Step] = field(default_factory=dict)  # by slot: the last step of the stream that holds it
    current: Step | None = None  # where the clause before this one left off
    grouping: tuple[Slot, ...] = ()  # the keys of a `group by` that waits for the next clause

    def define(self, name: ast.Word | None, span: ast.Span, holds: Holds = UNKNOWN) -> Slot:
        """Make a slot, and give it an alias if there is a name."""
        slot = self.planning.slot(span, holds)
        if name is not None:
            self.name(name, slot)
        return slot

    def name(self, name: ast.Word, slot: Slot) -> None:
        with self.planning.source.blame(name.span):
            check_name(name.text, "alias")
            if name.text in self.aliases:
                raise ArgumentError(f'The alias "{name.text}" is already defined.')
        self.aliases[name.text] = slot

    def streams(self, slots: Iterable[str]) -> tuple[Step, ...]:
        """Return the streams that carry some slots, oldest first."""
        return tuple(sorted({self.carriers[s] for s in slots if s in self.carriers}, key=self.block.steps.index))

    def append(self, step: S, *inputs: Step) -> S:
        """Add a step to the plan, on the product of the inputs, without moving any alias onto it."""
        while len(inputs) > 1 and not step.inputs:
            inputs = (self.append(Product(step.span, inputs=inputs[:2])), *inputs[2:])
        step.inputs = step.inputs or inputs
        if isinstance(step, Sort | Uncollect) or any(source in self.planning.ordered for source in step.inputs):
            self.planning.ordered.add(step)
        self.block.steps.append(step)
        return step

    def extend(self, step: S, defines: Iterable[str] = (), also: Iterable[Step] = ()) -> S:
        """Continue the streams that a step reads, and those in `also`, as one."""
        inputs = tuple(dict.fromkeys((*also, *self.streams(step.reads()))))
        self.append(step, *inputs)
        moved = [slot for slot, carrier in self.carriers.items() if carrier in inputs]
        self.carriers.update(dict.fromkeys((*moved, *defines), step))
        self.current = step
        return step
