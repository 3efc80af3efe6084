"""The stages of a search. Each finds, for every row that it is given, the rows that extend it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from uql.values.operators import AS_ID_TEXT
from uql.values.source import Source
from uql.values.terms import PREVIOUS_EDGE, PREVIOUS_NODE, THIS, Apply, Constant, Parameter, Term
from uql_engine.catalog.declaration import Algorithm, Call
from uql_engine.graph.schema import Kind
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Direction
from uql_grammar import Span

NO_LIMIT = -1
PREVIOUS = frozenset({PREVIOUS_NODE, PREVIOUS_EDGE})
_OTHER_STEPS = ("inputs", "body")  # fields that lead out of a piece of a plan
_ARROWS = {"out": "re", "in": "le", "both": "e"}


def terms_in(part: Any) -> Iterator[Term]:
    """Yield the terms anywhere in a piece of a plan."""
    if isinstance(part, Term):
        yield part
    elif isinstance(part, tuple | list):
        for member in part:
            yield from terms_in(member)
    elif isinstance(part, Struct) and not isinstance(part, Algorithm | Call):
        for name in part.__struct_fields__:
            if name not in _OTHER_STEPS:
                yield from terms_in(getattr(part, name))


def slots_in(part: Any) -> frozenset[str]:
    return frozenset().union(*(term.slots for term in terms_in(part)))


class Anchor(Struct, frozen=True, dict=True):
    """A part of a filter that an index answers: the property `key`, or the element itself, is among `value`."""

    key: str
    value: Term
    form: Literal["one", "list", "either"]
    span: Span

    @cached_property
    def plain_id(self) -> Parameter | Constant | None:
        """The `x` of `{_id == x}`, if it is a parameter or a constant."""
        value = self.value
        value = value.parts()[0] if isinstance(value, Apply) and value.operation is AS_ID_TEXT else value
        return value if (self.key, self.form) == ("_id", "one") and isinstance(value, Parameter | Constant) else None

    def named_node(self, graph: Graph, parameters: Mapping[str, Any]) -> int | None:
        """Find the node of a `plain_id` without making a column. None leaves it to the general way."""
        if (term := self.plain_id) is None:
            return None
        wanted = parameters[term.name] if isinstance(term, Parameter) else term.value[0]
        return graph.find_id(str(wanted)) if type(wanted) in (str, int) else None


class Selector(Struct, frozen=True, eq=False, dict=True):
    """A filter, in the order of its work: an index, what reads only the element, then what reads the row too.

    `join` is an equality within `rest`, as the element's side and the row's, that a hash join can narrow by.
    """

    kind: Kind
    anchor: Anchor | None = None
    own: Term | None = None
    rest: Term | None = None
    join: tuple[Term, Term] | None = None

    @cached_property
    def slots(self) -> frozenset[str]:
        """What it reads besides the element."""
        return slots_in(self) - {THIS}

    @property
    def is_open(self) -> bool:
        return self.anchor is None and self.own is None and self.rest is None

    def describe(self, source: Source) -> str:
        parts = [f"index {source.quote(self.anchor.span)}"] if self.anchor else []
        parts += [f"hash join on {source.quote(self.join[0].span)}"] if self.join else []
        parts += [f"test {source.quote(term.span)}" for term in (self.own, self.rest) if term]
        return ", ".join(parts)


class _StageKeywords(Struct, eq=False, dict=True, kw_only=True):
    limit: int = NO_LIMIT  # per row given


class Stage(_StageKeywords):
    span: Span

    def reads(self) -> frozenset[str]:
        return self._reads

    @cached_property
    def _reads(self) -> frozenset[str]:
        return slots_in(self)

    def describe(self, source: Source) -> str:
        raise NotImplementedError


class Scan(Stage):
    """Finds the elements that pass a filter. Where `only_one` names a method, a second element is an error."""

    selector: Selector
    slot: str
    only_one: str | None = None

    def describe(self, source: Source) -> str:
        return f"find {self.selector.kind}s({self.selector.describe(source)})"


class Stop(Struct, frozen=True):
    """A node position of a pattern."""

    selector: Selector
    slot: str | None = None


class Leg(Struct, frozen=True):
    """`least` to `most` edges between two stops. The nodes strictly inside pass `inner`."""

    selector: Selector
    inner: Selector
    direction: Direction
    least: int = 1
    most: int = 1
    slot: str | None = None
    shortest: bool = False
    cost: Term | None = None  # of an edge, where `shortest` is by weight

    def describe(self, source: Source) -> str:
        inner = "" if self.inner.is_open else f".nf({self.inner.describe(source)})"
        length = "" if self.least == self.most == 1 else f"[{'*' if self.shortest else self.least}:{self.most}]"
        return f"{_ARROWS[self.direction]}({self.selector.describe(source)}){inner}{length}"


class Walk(Stage):
    """Finds the paths that match a pattern.

    `circles` says which repeated nodes are allowed: `closed` allows the last to be the first, and `dropped` is
    `none` applied after a shortest leg has chosen. Slots in `counted` are only counted, so they need not be listed.
    """

    stops: tuple[Stop, ...]
    legs: tuple[Leg, ...]
    path_slot: str | None = None
    circles: Literal["any", "closed", "none", "dropped"] = "any"
    counted: frozenset[str] | None = None

    @cached_property
    def own_slots(self) -> frozenset[str]:
        return frozenset(filter(None, [*(stop.slot for stop in self.stops), *(leg.slot for leg in self.legs)]))

    @cached_property
    def is_one_way(self) -> bool:
        """Whether filters read what lies to their left, so that the walk must start at the first stop."""
        has_shortest_tail = len(self.legs) > 1 and self.legs[-1].shortest
        return has_shortest_tail or bool(self.reads() & (self.own_slots | PREVIOUS))

    def describe(self, source: Source) -> str:
        stops = [f"n({stop.selector.describe(source)})" for stop in self.stops]
        pattern = stops[0] + "".join(
            f".{leg.describe(source)}.{stop}" for leg, stop in zip(self.legs, stops[1:], strict=True)
        )
        start = "from the left" if self.is_one_way else "from the most selective node"
        return f"{'walk' if self.counted is None else 'count paths of'} {pattern} {start}"


class Hops(Stage):
    """Finds nodes by breadth-first search from `start`. Each leg ends on nodes that pass its selector in `ends`."""

    start: Term
    legs: tuple[Leg, ...]
    ends: tuple[Selector, ...]
    slot: str

    def describe(self, source: Source) -> str:
        return "breadth-first search " + ".".join(leg.describe(source) for leg in self.legs)


class Spread(Stage):
    """Finds the edges among the nodes around `start`."""

    start: Term
    leg: Leg
    slot: str

    def describe(self, source: Source) -> str:
        return f"spread {self.leg.describe(source)}"


class Check(Stage):
    """Keeps the rows that pass a test."""

    test: Term

    def describe(self, source: Source) -> str:
        return "keep each pair once"


class AlgorithmSite(Struct, frozen=True, eq=False):
    """An algorithm where a statement calls it. `call` is None if the parameters differ from row to row."""

    span: Span
    algorithm: Algorithm
    call: Call | None
    parameters: Term | None
    node_filter: Selector
    edge_filter: Selector
    value_spans: Mapping[str, Span]  # by the name that each parameter was given as
    per_row: frozenset[str] = frozenset()  # those of these names whose values read an alias

    def describe(self, source: Source) -> str:
        given = (
            ", ".join(f"{name}: {each.value!r:.60}" for name, each in self.call.given.items())
            if self.call
            else "per row"
        )
        filters = (
            f" on {each.kind}s({each.describe(source)})"
            for each in (self.node_filter, self.edge_filter)
            if not each.is_open
        )
        return f"{self.algorithm.name}({given}){''.join(filters)}"


class AlgorithmRows(Stage):
    site: AlgorithmSite
    part: Literal["results", "second", "statistics"]
    slot: str

    def describe(self, source: Source) -> str:
        return f"{'results' if self.part == 'results' else 'statistics'} of {self.site.describe(source)}"
