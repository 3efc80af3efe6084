"""The syntax tree. Spans do not take part in equality, so two nodes are equal when they say the same."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class Span(NamedTuple):
    """Offsets into the statement's text."""

    start: int
    end: int


@dataclass(frozen=True)
class Node:
    span: Span = field(compare=False, repr=False)

    def children(self) -> Iterator[Node]:
        for value in vars(self).values():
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


@dataclass(frozen=True)
class Word(Node):
    """A name that is not an expression: an alias being defined, a key, a method or a property."""

    text: str


@dataclass(frozen=True)
class Literal(Node):
    value: bool | int | float | str | None
    type: type  # keeps 1, 1.0 and true apart


@dataclass(frozen=True)
class Parameter(Node):
    name: str


@dataclass(frozen=True)
class Name(Node):
    text: str


@dataclass(frozen=True)
class Schema(Node):
    """`@name`, or `@*` if the name is None."""

    name: str | None


@dataclass(frozen=True)
class List(Node):
    members: tuple[Node, ...]


@dataclass(frozen=True)
class Entry(Node):
    key: Word
    value: Node


@dataclass(frozen=True)
class Object(Node):
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class Condition(Node):
    """`{condition}`"""

    test: Node


@dataclass(frozen=True)
class Unary(Node):
    """`!`, `-`, `is null` or `is not null`."""

    operator: str
    operand: Node


@dataclass(frozen=True)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Logical(Node):
    """A run of `&&` or of `||`, kept flat however long it is."""

    operator: str
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Member(Node):
    """`target.name`, or `target.@` if the name is None."""

    target: Node
    name: Word | None


@dataclass(frozen=True)
class Range(Node):
    """`low:high`, or `*:high` if `shortest`."""

    low: Node | None
    high: Node | None
    shortest: bool


@dataclass(frozen=True)
class Subscript(Node):
    target: Node
    index: Node


@dataclass(frozen=True)
class Projection(Node):
    """`target{a, b}`, or `target{*}` if `names` is None."""

    target: Node
    names: tuple[Word, ...] | None


@dataclass(frozen=True)
class Call(Node):
    """`name(arguments)`. The name is in lower case; `word` has it as typed."""

    name: str
    arguments: tuple[Node, ...]
    distinct: bool
    word: Word = field(compare=False)


@dataclass(frozen=True)
class Method(Node):
    target: Node
    call: Call


@dataclass(frozen=True)
class Aliased(Node):
    """The argument `value as alias`."""

    value: Node | None
    alias: Word


@dataclass(frozen=True)
class Branch(Node):
    when: Node
    then: Node


@dataclass(frozen=True)
class Case(Node):
    subject: Node | None
    branches: tuple[Branch, ...]
    otherwise: Node | None


@dataclass(frozen=True)
class Fold(Node):
    """`reduce(total = start, member in members | step)`"""

    total: Word
    start: Node
    member: Word
    members: Node
    step: Node


@dataclass(frozen=True)
class Item(Node):
    value: Node
    alias: Word | None


@dataclass(frozen=True)
class SortKey(Node):
    value: Node
    descending: bool


@dataclass(frozen=True)
class ChainClause(Node):
    chain: Node
    aliases: tuple[Word, ...]
    optional: bool


@dataclass(frozen=True)
class Where(Node):
    test: Node


@dataclass(frozen=True)
class With(Node):
    items: tuple[Item, ...]
    distinct: bool


@dataclass(frozen=True)
class Return(Node):
    items: tuple[Item, ...]
    distinct: bool


@dataclass(frozen=True)
class Uncollect(Node):
    items: tuple[Item, ...]


@dataclass(frozen=True)
class GroupBy(Node):
    items: tuple[Item, ...]


@dataclass(frozen=True)
class OrderBy(Node):
    keys: tuple[SortKey, ...]


@dataclass(frozen=True)
class Cut(Node):
    """`skip`, `limit` or `batch`."""

    keyword: str
    count: Node


@dataclass(frozen=True)
class Subquery(Node):
    body: Query
    optional: bool


@dataclass(frozen=True)
class Side(Node):
    """The clauses on one side of a `union`. `keeps_duplicates` is for the `union all` before it."""

    clauses: tuple[Node, ...]
    keeps_duplicates: bool


@dataclass(frozen=True)
class Query(Node):
    sides: tuple[Side, ...]


@dataclass(frozen=True)
class Statement(Node):
    """`prefixes` are `explain`, `profile`, `debug`, `try` and `exec`, in lower case."""

    prefixes: tuple[Word, ...]
    query: Query
