"""The steps of a plan. Each makes a stream of batches from the streams of earlier steps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field

from uql.planner.stages import NO_LIMIT, AlgorithmSite, Selector, Stage, slots_in
from uql.values.presenting import Carried
from uql.values.source import Source
from uql.values.terms import Term
from uql_engine.graph.schema import Kind
from uql_grammar import Node, Span

RUN = "\0run"  # within `call`, the outer row that a row belongs to
TIMES = "\0times"  # how many paths a row stands for, where they are only counted


class _StepKeywords(Struct, eq=False, kw_only=True):
    inputs: tuple[Step, ...] = ()
    needed: frozenset[str] = frozenset()  # the slots that later steps read
    readers: int = 0


class Step(_StepKeywords):
    """With no `inputs`, a step starts from one empty row (within `call`, one per run)."""

    span: Span

    def reads(self) -> frozenset[str]:
        return slots_in(self)

    def makes(self) -> Iterable[str]:
        """The slots that it adds to its stream."""
        return ()

    def describe(self, source: Source) -> str:
        return f"{type(self).__name__.lower()}: {source.quote(self.span)}"


class Imports(Step):
    """The outer rows of a `call`."""

    slots: tuple[str, ...]

    def makes(self) -> Iterable[str]:
        return self.slots


class Search(Step):
    """Extends each row through the stages in turn. If `ordered`, the results keep the order of the rows."""

    stages: tuple[Stage, ...]
    defines: tuple[str, ...]
    optional: bool = False
    ordered: bool = False

    def makes(self) -> Iterable[str]:
        return self.defines

    def reads(self) -> frozenset[str]:
        return frozenset().union(*(stage.reads() for stage in self.stages))

    def describe(self, source: Source) -> str:
        parts = (
            s.describe(source) + ("" if s.limit == NO_LIMIT else f", at most {s.limit} per row") for s in self.stages
        )
        return ("optional " if self.optional else "") + ", then ".join(parts)


class Filter(Step):
    test: Term


class Compute(Step):
    columns: tuple[tuple[str, Term], ...]

    def makes(self) -> Iterable[str]:
        return (slot for slot, _ in self.columns)


class Uncollect(Step):
    lists: tuple[tuple[str, Term], ...]

    def makes(self) -> Iterable[str]:
        return (slot for slot, _ in self.lists)


class Product(Step):
    """With `keys`, one for each input, a later filter wants them equal, so other pairs may be left out."""

    keys: tuple[Term, Term] | None = None

    def describe(self, source: Source) -> str:
        return f"join of two streams on {source.quote(self.span)}" if self.keys else "product of two streams"


class Union(Step):
    def describe(self, source: Source) -> str:
        return "union of two streams"


class Distinct(Step):
    keys: tuple[Term, ...]


class Measure(NamedTuple):
    slot: str
    function: str
    value: Term
    distinct: bool
    span: Span


class Aggregate(Step):
    keys: tuple[Term, ...]
    measures: tuple[Measure, ...]

    def makes(self) -> Iterable[str]:
        return (measure.slot for measure in self.measures)

    def describe(self, source: Source) -> str:
        keys = ", ".join(source.quote(key.span) for key in self.keys)
        measures = ", ".join(source.quote(measure.span) for measure in self.measures)
        return f"aggregate: {measures or 'one row'}" + (f" for each {keys}" if keys else "")


class Sort(Step):
    """Only the first `top` rows are wanted, unless it is NO_LIMIT."""

    keys: tuple[Term, ...]
    descending: tuple[bool, ...]
    top: int = NO_LIMIT

    def describe(self, source: Source) -> str:
        return ("sort: " if self.top == NO_LIMIT else f"top {self.top}: ") + source.quote(self.span)


class Cut(Step):
    skip: int = 0
    limit: int = NO_LIMIT


class Write(Step):
    """Changes the graph. Every earlier clause finishes first."""

    def describe(self, source: Source) -> str:
        return f"write: {source.quote(self.span)}"


class Insert(Write):
    kind: Kind
    schema: str
    records: Term
    mode: Literal["insert", "overwrite", "upsert"]
    slot: str

    def makes(self) -> Iterable[str]:
        return (self.slot,)


class Update(Write):
    selector: Selector
    limit: int
    settings: tuple[tuple[str, Term], ...]
    slot: str

    def makes(self) -> Iterable[str]:
        return (self.slot,)


class Delete(Write):
    selector: Selector
    limit: int


class Item(NamedTuple):
    """A returned column. `site` is set where it is the rows of an algorithm."""

    name: str
    slot: str
    step: Step
    carried: Carried = Carried()
    site: AlgorithmSite | None = None


class Block(Struct, eq=False):
    """A query, or the body of a `call`: steps in the order of their clauses, and what it returns."""

    steps: list[Step] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)

    @property
    def writes(self) -> bool:
        return any(changes_graph(step) for step in self.steps)


class Subquery(Stage):
    body: Block
    imports: frozenset[str]

    def reads(self) -> frozenset[str]:
        return self.imports

    def describe(self, source: Source) -> str:
        return "call { " + "; ".join(step.describe(source) for step in self.body.steps) + " }"


def changes_graph(step: Step) -> bool:
    stages = step.stages if isinstance(step, Search) else ()
    return isinstance(step, Write) or any(isinstance(stage, Subquery) and stage.body.writes for stage in stages)


class SchemaName(NamedTuple):
    """`@schema` or `@schema.property` as an argument; `@*` has the schema None."""

    schema: str | None
    property: str | None = None


class WrittenFilter(NamedTuple):
    """A filter as an argument, with the values of the parameters that it reads."""

    node: Node
    parameters: Mapping[str, Any]


class Invocation(NamedTuple):
    """`modifiers` are the methods that follow it and belong to it, such as a projection's filters."""

    name: str
    arguments: tuple[Any, ...]
    span: Span
    modifiers: tuple[Invocation, ...] = ()


class Command(Struct, frozen=True):
    """A statement that stands alone, such as `create()` or `load()`, with the values of its methods' arguments."""

    span: Span
    verb: str
    methods: tuple[Invocation, ...]
    tries: bool = False

    @property
    def writes(self) -> bool:
        return self.verb not in ("show", "export", "stop", "clear", "algo_dv")

    def describe(self, source: Source) -> str:
        return f"{self.verb}: {source.quote(self.span)}"


class Task(Struct, frozen=True):
    """An algorithm's `write()`: file names and property names by their keys."""

    site: AlgorithmSite
    files: Mapping[str, str]
    file_options: Mapping[str, bool]
    properties: Mapping[str, str]
    background: bool
    writes = False  # it takes the write lock itself, and only to store its properties

    def describe(self, source: Source) -> str:
        targets = ", ".join((*self.files.values(), *self.properties.values())) or "statistics only"
        return f"task: {self.site.describe(source)}, writing {targets}"


class Plan(Struct, frozen=True):
    """`parameters` are all that the statement reads; the values in `fixed` shaped the plan itself."""

    body: Block | Command | Task
    mode: Literal["run", "explain", "profile"]
    parameters: Mapping[str, Span]
    fixed: Mapping[str, Any]
    writes: bool
