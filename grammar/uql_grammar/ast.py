"""The syntax tree. Spans do not take part in equality, so two nodes are equal when they say the same."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, dataclass_transform


class Span(NamedTuple):
    """Offsets into the statement's text."""

    start: int
    end: int


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class _Frozen:
    """Each subclass is a frozen dataclass. They share these methods, as compiling their own would slow start-up."""

    __match_args__: ClassVar[tuple[str, ...]]
    _compared: ClassVar[Callable[[Any], object]]

    def __init_subclass__(cls: Any) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or it would be made from the signature
        dataclass(cls, init=False, repr=False, eq=False)
        cls._compared = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))

    def __init__(self, *values: Any, **named: Any) -> None:
        vars(self).update(zip(self.__match_args__, values, strict=False), **named)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        compared = type(self)._compared
        return type(other) is type(self) and compared(self) == compared(other)

    def __hash__(self) -> int:
        return hash(type(self)._compared(self))

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if name != "span")
        return f"{type(self).__name__}({', '.join(shown)})"


class Node(_Frozen):
    span: Span = field(compare=False)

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


class Word(Node):
    """A name that is not an expression: an alias being defined, a key, a method or a property."""

    text: str


class Literal(Node):
    value: bool | int | float | str | None
    type: type  # keeps 1, 1.0 and true apart


class Parameter(Node):
    name: str


class Name(Node):
    text: str


class Schema(Node):
    """`@name`, or `@*` if the name is None."""

    name: str | None


class List(Node):
    members: tuple[Node, ...]


class Entry(Node):
    key: Word
    value: Node


class Object(Node):
    entries: tuple[Entry, ...]


class Condition(Node):
    """`{condition}`"""

    test: Node


class Unary(Node):
    """`!`, `-`, `is null` or `is not null`."""

    operator: str
    operand: Node


class Binary(Node):
    operator: str
    left: Node
    right: Node


class Logical(Node):
    """A run of `&&` or of `||`, kept flat however long it is."""

    operator: str
    operands: tuple[Node, ...]


class Member(Node):
    """`target.name`, or `target.@` if the name is None."""

    target: Node
    name: Word | None


class Range(Node):
    """`low:high`, or `*:high` if `shortest`."""

    low: Node | None
    high: Node | None
    shortest: bool


class Subscript(Node):
    target: Node
    index: Node


class Projection(Node):
    """`target{a, b}`, or `target{*}` if `names` is None."""

    target: Node
    names: tuple[Word, ...] | None


class Call(Node):
    """`name(arguments)`. The name is in lower case; `word` has it as typed."""

    name: str
    arguments: tuple[Node, ...]
    distinct: bool
    word: Word = field(compare=False)


class Method(Node):
    target: Node
    call: Call


class Aliased(Node):
    """The argument `value as alias`."""

    value: Node | None
    alias: Word


class Branch(Node):
    when: Node
    then: Node


class Case(Node):
    subject: Node | None
    branches: tuple[Branch, ...]
    otherwise: Node | None


class Fold(Node):
    """`reduce(total = start, member in members | step)`"""

    total: Word
    start: Node
    member: Word
    members: Node
    step: Node


class Item(Node):
    value: Node
    alias: Word | None


class SortKey(Node):
    value: Node
    descending: bool


class ChainClause(Node):
    chain: Node
    aliases: tuple[Word, ...]
    optional: bool


class Where(Node):
    test: Node


class With(Node):
    items: tuple[Item, ...]
    distinct: bool


class Return(Node):
    items: tuple[Item, ...]
    distinct: bool


class Uncollect(Node):
    items: tuple[Item, ...]


class GroupBy(Node):
    items: tuple[Item, ...]


class OrderBy(Node):
    keys: tuple[SortKey, ...]


class Cut(Node):
    """`skip`, `limit` or `batch`."""

    keyword: str
    count: Node


class Subquery(Node):
    body: Query
    optional: bool


class Side(Node):
    """The clauses on one side of a `union`. `keeps_duplicates` is for the `union all` before it."""

    clauses: tuple[Node, ...]
    keeps_duplicates: bool


class Query(Node):
    sides: tuple[Side, ...]


class Statement(Node):
    """`prefixes` are `explain`, `profile`, `debug`, `try` and `exec`, in lower case."""

    prefixes: tuple[Word, ...]
    query: Query
