"""The syntax tree. Spans do not take part in equality, so two nodes are equal when they say the same."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple


class Span(NamedTuple):
    """Offsets into the statement's text."""

    start: int
    end: int


class Node(Struct, frozen=True, eq=False):
    span: Span

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._meaning() == other._meaning()

    def __ne__(self, other: object) -> bool:  # a struct has one of its own
        return not self == other

    def __hash__(self) -> int:
        return hash(self._meaning())

    def _meaning(self) -> tuple[object, ...]:
        return astuple(self)[1:]

    def children(self) -> Iterator[Node]:
        for value in astuple(self):
            if isinstance(value, Node):
                yield value
            elif type(value) is tuple:
                yield from (member for member in value if isinstance(member, Node))

    def walk(self) -> Iterator[Node]:
        """Yield this node and all below it."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(node.children())


class Word(Node, frozen=True):
    """A name that is not an expression: an alias being defined, a key, a method or a property."""

    text: str


class Literal(Node, frozen=True):
    value: bool | int | float | str | None
    type: type  # keeps 1, 1.0 and true apart


class Parameter(Node, frozen=True):
    name: str


class Name(Node, frozen=True):
    text: str


class Schema(Node, frozen=True):
    """`@name`, or `@*` if the name is None."""

    name: str | None


class List(Node, frozen=True):
    members: tuple[Node, ...]


class Entry(Node, frozen=True):
    key: Word
    value: Node


class Object(Node, frozen=True):
    entries: tuple[Entry, ...]


class Condition(Node, frozen=True):
    """`{condition}`"""

    test: Node


class Unary(Node, frozen=True):
    """`!`, `-`, `is null` or `is not null`."""

    operator: str
    operand: Node


class Binary(Node, frozen=True):
    operator: str
    left: Node
    right: Node


class Logical(Node, frozen=True):
    """A run of `&&` or of `||`, kept flat however long it is."""

    operator: str
    operands: tuple[Node, ...]


class Member(Node, frozen=True):
    """`target.name`, or `target.@` if the name is None."""

    target: Node
    name: Word | None


class Range(Node, frozen=True):
    """`low:high`, or `*:high` if `shortest`."""

    low: Node | None
    high: Node | None
    shortest: bool


class Subscript(Node, frozen=True):
    target: Node
    index: Node


class Projection(Node, frozen=True):
    """`target{a, b}`, or `target{*}` if `names` is None."""

    target: Node
    names: tuple[Word, ...] | None


class Call(Node, frozen=True):
    """`name(arguments)`. The name is in lower case; `word` has it as typed."""

    name: str
    arguments: tuple[Node, ...]
    distinct: bool
    word: Word

    def _meaning(self) -> tuple[object, ...]:
        return self.name, self.arguments, self.distinct


class Method(Node, frozen=True):
    target: Node
    call: Call


class Aliased(Node, frozen=True):
    """The argument `value as alias`."""

    value: Node | None
    alias: Word


class Branch(Node, frozen=True):
    when: Node
    then: Node


class Case(Node, frozen=True):
    subject: Node | None
    branches: tuple[Branch, ...]
    otherwise: Node | None


class Fold(Node, frozen=True):
    """`reduce(total = start, member in members | step)`"""

    total: Word
    start: Node
    member: Word
    members: Node
    step: Node


class Item(Node, frozen=True):
    value: Node
    alias: Word | None


class SortKey(Node, frozen=True):
    value: Node
    descending: bool


class ChainClause(Node, frozen=True):
    chain: Node
    aliases: tuple[Word, ...]
    optional: bool


class Where(Node, frozen=True):
    test: Node


class With(Node, frozen=True):
    items: tuple[Item, ...]
    distinct: bool


class Return(Node, frozen=True):
    items: tuple[Item, ...]
    distinct: bool


class Uncollect(Node, frozen=True):
    items: tuple[Item, ...]


class GroupBy(Node, frozen=True):
    items: tuple[Item, ...]


class OrderBy(Node, frozen=True):
    keys: tuple[SortKey, ...]


class Cut(Node, frozen=True):
    """`skip`, `limit` or `batch`."""

    keyword: str
    count: Node


class Subquery(Node, frozen=True):
    body: Query
    optional: bool


class Side(Node, frozen=True):
    """The clauses on one side of a `union`. `keeps_duplicates` is for the `union all` before it."""

    clauses: tuple[Node, ...]
    keeps_duplicates: bool


class Query(Node, frozen=True):
    sides: tuple[Side, ...]


class Statement(Node, frozen=True):
    """`prefixes` are `explain`, `profile`, `debug`, `try` and `exec`, in lower case."""

    prefixes: tuple[Word, ...]
    query: Query
