"""Binds expressions: checks their names, and lowers each operator and function to its operation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from uql.planner.scope import Planning
from uql.planner.stages import PREVIOUS
from uql.planner.steps import Measure
from uql.values import operators, terms
from uql.values.aggregates import AGGREGATES
from uql.values.batch import ONE_ROW
from uql.values.convert import from_python, to_python
from uql.values.functions import FUNCTIONS
from uql.values.kinds import HIGHEST_INTEGER
from uql.values.operation import Operation
from uql.values.terms import NOW, PREVIOUS_EDGE, PREVIOUS_NODE, THIS, UNKNOWN, Apply, Holds, Slot, Term
from uql_engine.errors import UnknownNameError, unknown_name
from uql_engine.graph.schema import SYSTEM_PROPERTIES, Kind
from uql_grammar import ast

NODE, EDGE, PATH = Holds("node"), Holds("edge"), Holds("path")
ELEMENT = {"node": NODE, "edge": EDGE}
SPECIAL_FUNCTIONS = ("dedup", "now", "reduce", "table")
_ID_TEXT = Holds("id")
_RESULTS = {"pnodes": Holds("list", NODE), "pedges": Holds("list", EDGE)}
_NOT_LITERAL: Any = object()


@dataclass
class Binder:
    """In a filter, `this` is the kind of element tested, and `this_alias` another name for it."""

    planning: Planning
    aliases: Mapping[str, Slot]
    this: Kind | None = None
    this_alias: str | None = None
    has_previous: bool = False
    measures: list[Measure] | None = None  # collects the aggregates, where they are allowed
    repeated: Mapping[ast.Node, Slot] = field(default_factory=dict)  # expressions that an earlier step computed
    _guards: list[Term] = field(default_factory=list)

    def bind(self, node: ast.Node) -> Term:
        if self.repeated and node in self.repeated:
            return replace(self.repeated[node], span=node.span)
        if (value := _literal_value(node)) is not _NOT_LITERAL:
            return terms.Constant(node.span, from_python([value]))
        if type(node) not in self._RULES:
            raise self.planning.error(node, _MISPLACED.get(type(node), "A value is needed here."))
        return self._RULES[type(node)](self, node)

    def conjuncts(self, node: ast.Node) -> list[Term]:
        """Bind a condition as the parts that must all be true. `@s.p` puts a test of the schema before its part."""
        if isinstance(node, ast.Logical) and node.operator == "&&":
            return [part for operand in node.operands for part in self.conjuncts(operand)]
        outer, self._guards = self._guards, []
        term = self.bind(node)
        guards, self._guards = self._guards, outer
        return [*guards, term]

    def condition(self, node: ast.Node) -> Term:
        return all_of(self.conjuncts(node))

    def constant(self, node: ast.Node) -> Any:
        """Work out a value that shapes the plan, so that it may read parameters but no rows."""
        if (value := _literal_value(node)) is not _NOT_LITERAL:
            return value
        planning, term = self.planning, self.bind(node)
        if term.slots:
            raise planning.error(
                node, f"{planning.source.quote(node.span)} must be a constant here, not read an alias."
            )
        planning.fixed |= {p.name: planning.arguments[p.name] for p in term.walk() if isinstance(p, terms.Parameter)}
        if isinstance(term, terms.Parameter):
            return planning.arguments[term.name]
        environment = terms.Environment(planning.graph, planning.source, planning.arguments)
        return to_python(term.evaluate(ONE_ROW, environment))[0]

    def count(self, node: ast.Node, what: str, least: int = 0) -> int:
        value = self.constant(node)
        if type(value) is not int or value < least:
            quoted = self.planning.source.quote(node.span)
            raise self.planning.error(node, f"{what} takes an integer of {least} or more, not {quoted}.")
        return min(value, HIGHEST_INTEGER // 2)

    def element(self, node: ast.Node) -> Slot:
        if self.this is None:
            quoted = self.planning.source.quote(node.span)
            raise self.planning.error(
                node, f'{quoted} works only in a filter. Here, write n.@ == "name" or n.property.'
            )
        return Slot(node.span, THIS, holds=ELEMENT[self.this])

    def check_property(self, kind: Kind, name: str, node: ast.Node, schema: str | None = None) -> None:
        elements = self.planning.graph.elements(kind)
        with self.planning.source.blame(node.span):
            schemas = elements.schemas.values() if schema is None else [elements.schema(schema)]
            known = [*SYSTEM_PROPERTIES[kind], *(other for each in schemas for other in each.properties)]
            if name not in known:
                raise unknown_name(f"{kind} property", name, known, "There is" if schema is None else f"@{schema} has")

    def _parameter(self, node: ast.Parameter) -> Term:
        if node.name not in self.planning.arguments:
            raise self.planning.error(node, missing_parameter(node.name, self.planning.arguments))
        self.planning.parameters.setdefault(node.name, node.span)
        return terms.Parameter(node.span, node.name)

    def _name(self, node: ast.Name) -> Term:
        name = node.text
        if name == self.this_alias or (self.this and name.lower() == "this"):
            return self.element(node)
        if name in self.aliases:
            return replace(self.aliases[name], span=node.span)
        if name.lower() in ("prev_n", "prev_e"):
            if not self.has_previous:
                raise self.planning.error(node, f"{name} works only in the filters of a path template.")
            is_node = name.lower() == "prev_n"
            return Slot(node.span, PREVIOUS_NODE if is_node else PREVIOUS_EDGE, holds=NODE if is_node else EDGE)
        if self.this is None:
            raise self.planning.error(node, unknown_name("alias", name, self.aliases))
        try:
            return self._property(self.element(node), name, node, node)
        except UnknownNameError:
            schemas = self.planning.graph.elements(self.this).schemas.values()
            known = [*self.aliases, *SYSTEM_PROPERTIES[self.this], *(p for each in schemas for p in each.properties)]
            raise self.planning.error(node, unknown_name(f"alias or {self.this} property", name, known)) from None

    def _schema(self, node: ast.Schema) -> Term:
        element = self.element(node)
        if node.name is None:
            return terms.Constant(node.span, from_python([True]))
        assert self.this
        with self.planning.source.blame(node.span):
            self.planning.graph.elements(self.this).schema(node.name)
        return Apply(node.span, operators.schema_test(node.name), (element,))

    def _member(self, node: ast.Member) -> Term:
        if node.name is None:
            return Apply(node.span, operators.SCHEMA_NAME, (self.bind(node.target),))
        if not isinstance(node.target, ast.Schema):
            return self._property(self.bind(node.target), node.name.text, node.name, node)
        if node.target.name is not None:
            self._guards.append(self._schema(node.target))
        return self._property(self.element(node), node.name.text, node.name, node, node.target.name)

    def _property(self, target: Term, name: str, word: ast.Node, whole: ast.Node, schema: str | None = None) -> Term:
        holds = target.holds
        if holds.kind == "node" or holds.kind == "edge":
            self.check_property("node" if holds.kind == "node" else "edge", name, word, schema)
        elif holds.columns is not None and name not in holds.columns:
            owner = f"{self.planning.source.quote(target.span)} has"
            error = unknown_name("column", name, holds.columns, owner)
            error.message += f" Its columns are {', '.join(holds.columns)}."
            raise self.planning.error(word, error)
        is_id = name in ("_id", "_from", "_to") or (
            holds.columns is not None and name.removesuffix("_id") in set(holds.columns) - {name}
        )
        result = _ID_TEXT if is_id else PATH if holds.columns and name == "path" else UNKNOWN
        return Apply(whole.span, operators.member_of(name, schema), (target,), holds=result)

    def _list(self, node: ast.List) -> Term:
        members = tuple(map(self.bind, node.members))
        kinds = {member.holds for member in members}
        return Apply(
            node.span, operators.MAKE_LIST, members, holds=Holds("list", kinds.pop() if len(kinds) == 1 else None)
        )

    def _object(self, node: ast.Object) -> Term:
        keys = tuple(entry.key.text for entry in node.entries)
        return Apply(node.span, operators.object_with(keys), tuple(self.bind(entry.value) for entry in node.entries))

    def _unary(self, node: ast.Unary) -> Term:
        operand = self.condition(node.operand) if node.operator == "!" else self.bind(node.operand)
        return Apply(node.span, operators.UNARY[node.operator], (operand,))

    def _binary(self, node: ast.Binary) -> Term:
        bind = self.condition if node.operator == "xor" else self.bind
        return _operator(node.span, node.operator, bind(node.left), bind(node.right))

    def _logical(self, node: ast.Logical) -> Term:
        return terms.Logical(node.span, node.operator == "||", tuple(map(self.condition, node.operands)))

    def _subscript(self, node: ast.Subscript) -> Term:
        target, index = self.bind(node.target), node.index
        if not isinstance(index, ast.Range):
            return Apply(node.span, operators.INDEX, (target, self.bind(index)), holds=target.holds.member or UNKNOWN)
        if index.shortest:
            raise self.planning.error(index, "[*:N] works only after an edge step of a path template.")
        first = self.bind(index.low or ast.Literal(index.span, 0, int))
        last = self.bind(index.high or ast.Literal(index.span, -1, int))
        return Apply(node.span, operators.SLICE, (target, first, last), holds=target.holds)

    def _case(self, node: ast.Case) -> Term:
        subject = None if node.subject is None else self.bind(node.subject)

        def test(when: ast.Node) -> Term:
            return self.bind(when) if subject is None else _operator(node.span, "==", subject, self.bind(when))

        branches = tuple((test(branch.when), self.bind(branch.then)) for branch in node.branches)
        return terms.Case(node.span, branches, None if node.otherwise is None else self.bind(node.otherwise))

    def _fold(self, node: ast.Fold) -> Term:
        start, members = self.bind(node.start), self.bind(node.members)
        total = self.planning.slot(node.total.span)
        member = self.planning.slot(node.member.span, members.holds.member or UNKNOWN)
        local = {**self.aliases, node.total.text: total, node.member.text: member}
        step = replace(self, aliases=local, measures=None, repeated={}).bind(node.step)
        return terms.Fold(node.span, total.name, start, member.name, members, step)

    def _call(self, node: ast.Call) -> Term:
        name, planning = node.name, self.planning
        if name in AGGREGATES:
            return self._aggregate(node)
        if node.distinct or name == "dedup":
            raise planning.error(node, "dedup and distinct work on a whole item of with or return, or in an aggregate.")
        if name == "table":
            keys = tuple(planning.source.text(unprojected(argument).span) for argument in node.arguments)
            if not keys or len(set(keys)) < len(keys):
                raise planning.error(
                    node, f"In {planning.source.quote(node.span)}: give one or more different columns."
                )
            return Apply(
                node.span, operators.object_with(keys), tuple(self.bind(unprojected(a)) for a in node.arguments)
            )
        if name == "now":
            self._check_arity(node, 0, 0)
            return terms.Parameter(node.span, NOW)
        if name == "reduce":
            raise planning.error(node, "Write reduce(total = start, x in list | expression).")
        if name not in FUNCTIONS:
            raise planning.error(node.word, unknown_name("function", node.word.text, function_names()))
        function = FUNCTIONS[name]
        self._check_arity(
            node, len(function.takes) - function.optional, None if function.variadic else len(function.takes)
        )
        arguments = tuple(map(self.bind, node.arguments))
        holds = (arguments[0].holds.member or UNKNOWN) if name == "head" else _RESULTS.get(name, UNKNOWN)
        return Apply(node.span, function, arguments, holds=holds)

    def _aggregate(self, node: ast.Call) -> Term:
        if self.measures is None:
            quoted = self.planning.source.quote(node.span)
            raise self.planning.error(
                node, f"{quoted}: an aggregate works only in with and return, and not inside another."
            )
        self._check_arity(node, 1, 1)
        argument, distinct = without_dedup(node.arguments[0])
        value = replace(self, measures=None, repeated={}).bind(
            unprojected(argument) if node.name == "collect" else argument
        )
        holds = (
            Holds("list", value.holds)
            if node.name == "collect"
            else value.holds
            if node.name in ("min", "max")
            else UNKNOWN
        )
        slot = self.planning.slot(node.span, holds)
        self.measures.append(Measure(slot.name, node.name, value, distinct or node.distinct, node.span))
        return slot

    def _check_arity(self, node: ast.Call, least: int, most: int | None) -> None:
        given = len(node.arguments)
        if given < least or (most is not None and given > most):
            wanted = f"{least} or more" if most is None else str(least) if least == most else f"{least} or {most}"
            quoted = self.planning.source.quote(node.span)
            raise self.planning.error(node, f"In {quoted}: {node.word.text}() takes {wanted} argument(s), not {given}.")

    def _method(self, node: ast.Method) -> Term:
        message = f'A value has no method "{node.call.word.text}". A search is a clause of its own: name it with "as".'
        raise self.planning.error(node.call, message)

    _RULES: ClassVar[dict[type, Callable[[Any, Any], Term]]] = {
        ast.Parameter: _parameter,
        ast.Name: _name,
        ast.Schema: _schema,
        ast.Member: _member,
        ast.List: _list,
        ast.Object: _object,
        ast.Unary: _unary,
        ast.Binary: _binary,
        ast.Logical: _logical,
        ast.Subscript: _subscript,
        ast.Case: _case,
        ast.Fold: _fold,
        ast.Call: _call,
        ast.Method: _method,
    }


_MISPLACED: dict[type, str] = {
    ast.Condition: "{condition} works only as a filter. An object is written {key: value}.",
    ast.Projection: "A projection such as {*} works only on a returned item, or a column of table().",
    ast.Aliased: '"as" does not work here.',
    ast.Range: "A range does not work here.",
}


def function_names() -> list[str]:
    return sorted([*(function.name for function in FUNCTIONS.values()), *AGGREGATES, *SPECIAL_FUNCTIONS])


def missing_parameter(name: str, given: Mapping[str, Any]) -> UnknownNameError:
    return unknown_name("value for the parameter", name, (other for other in given if other != NOW))


def all_of(parts: list[Term]) -> Term:
    span = ast.Span(min(part.span.start for part in parts), max(part.span.end for part in parts))
    return parts[0] if len(parts) == 1 else terms.Logical(span, False, tuple(parts))


def unprojected(node: ast.Node) -> ast.Node:
    while isinstance(node, ast.Projection):
        node = node.target
    return node


def without_dedup(node: ast.Node) -> tuple[ast.Node, bool]:
    if isinstance(node, ast.Call) and node.name == "dedup" and len(node.arguments) == 1:
        return node.arguments[0], True
    return node, False


def _operator(span: ast.Span, symbol: str, left: Term, right: Term) -> Term:
    operation: Operation = operators.BINARY[symbol]
    if symbol in (*operators.RELATIONS, "in", "nin", "<>", "<=>") and (left.holds is _ID_TEXT) != (
        right.holds is _ID_TEXT
    ):
        left, right = (t if t.holds is _ID_TEXT else Apply(t.span, operators.AS_ID_TEXT, (t,)) for t in (left, right))
    applied = Apply(span, operation, (left, right))
    absent = [Apply(span, operators.UNARY["is null"], (slot,)) for side in (left, right) if (slot := _previous(side))]
    if symbol not in operators.RELATIONS or not absent:
        return applied
    return terms.Logical(span, True, (*absent, applied))  # a comparison with a neighbour that is not there is true


def _previous(term: Term) -> Term | None:
    """Return `prev_n` or `prev_e`, if the term is that or one of its properties."""
    if isinstance(term, Apply) and term.operation.name.startswith("."):
        term = term.arguments[0]
    return term if isinstance(term, Slot) and term.name in PREVIOUS else None


def _literal_value(node: ast.Node) -> Any:
    if isinstance(node, ast.Literal):
        return node.value
    if not isinstance(node, ast.List | ast.Object):
        return _NOT_LITERAL
    values = []
    for member in node.members if isinstance(node, ast.List) else (entry.value for entry in node.entries):
        if (value := _literal_value(member)) is _NOT_LITERAL:
            return _NOT_LITERAL
        values.append(value)
    if isinstance(node, ast.List):
        return values
    return {entry.key.text: value for entry, value in zip(node.entries, values, strict=True)}
