"""The table of operators."""

from __future__ import annotations

import operator
from functools import partial

import polars as pl

from uql.values import access, arithmetic
from uql.values.comparison import between, is_member, relation_operation, truth
from uql.values.operation import ANY, RAW, Operation, compute, for_each_distinct
from uql_engine.errors import ArgumentError

RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_RELATIONS = {symbol: relation_operation(symbol, relation) for symbol, relation in RELATIONS.items()}


def _search(texts: pl.Series, pattern: str) -> pl.Series:
    try:
        return texts.str.contains(pattern)
    except pl.exceptions.PolarsError as error:
        cause = next((line[7:] for line in str(error).splitlines() if line.startswith("error: ")), "it is too large")
        raise ArgumentError(f"bad regular expression: {cause}") from None


def _contains(texts: pl.Series, parts: pl.Series) -> pl.Series:
    return compute(lambda text, part: text.str.contains(part, literal=True), texts, parts)


_TWO_NUMBERS = ("number", "number")
_SAFE_ON_GRAPH = partial(Operation, reads_graph=True, can_fail=False)

BINARY: dict[str, Operation] = _RELATIONS | {
    operation.name: operation
    for operation in (
        Operation("+", arithmetic.add, (ANY, ANY)),
        Operation("-", partial(arithmetic.exactly, operator.sub), _TWO_NUMBERS),
        Operation("*", partial(arithmetic.exactly, operator.mul), _TWO_NUMBERS),
        Operation("/", arithmetic.divide, _TWO_NUMBERS),
        Operation("%", arithmetic.remainder, _TWO_NUMBERS),
        _SAFE_ON_GRAPH("<>", partial(between, _RELATIONS["<"]), (ANY, "list")),
        _SAFE_ON_GRAPH("<=>", partial(between, _RELATIONS["<="]), (ANY, "list")),
        _SAFE_ON_GRAPH("in", is_member, (RAW, "list")),
        _SAFE_ON_GRAPH("nin", lambda graph, values, lists: ~is_member(graph, values, lists), (RAW, "list")),
        Operation("contains", _contains, ("text", "text"), can_fail=False),
        Operation("=~", lambda texts, patterns: for_each_distinct(patterns, texts, _search), ("text", "text")),
        Operation("xor", lambda left, right: truth(left) != truth(right), (RAW, RAW), can_fail=False),
    )
}
UNARY: dict[str, Operation] = {
    operation.name: operation
    for operation in (
        Operation("-", arithmetic.negate, ("number",)),
        Operation("!", lambda values: ~truth(values), (RAW,), can_fail=False),
        Operation("is null", pl.Series.is_null, (RAW,), can_fail=False),
        Operation("is not null", pl.Series.is_not_null, (RAW,), can_fail=False),
    )
}

INDEX = Operation("[]", access.at_index, ("list|object", "integer|text"))
SLICE = Operation("[:]", access.sliced, ("list", "integer", "integer"))
SCHEMA_NAME = _SAFE_ON_GRAPH(".@", access.schema_name, ("node|edge",))
MAKE_LIST = Operation("list", access.make_list, (RAW,), variadic=True, can_fail=False)
AS_ID_TEXT = Operation("id", access.as_id_text, (RAW,), can_fail=False)


def member_of(name: str, schema: str | None = None) -> Operation:
    return _SAFE_ON_GRAPH(f".{name}", partial(access.member, name, schema), (ANY,))


def schema_test(name: str) -> Operation:
    return _SAFE_ON_GRAPH(f"@{name}", partial(access.has_schema, name), ("node|edge",))


def object_with(keys: tuple[str, ...]) -> Operation:
    return Operation("object", partial(access.make_object, keys), (RAW,), variadic=True, can_fail=False)
