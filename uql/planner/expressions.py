"""Binds expressions: checks their names, and lowers each operator and function to its operation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from msgspec import Struct, field
from msgspec.structs import replace

from uql.planner.calls import bind_call
from uql.planner.holdings import EDGE, ELEMENT, ID_TEXT, NODE, PATH, shared_by
from uql.planner.scope import Planning
from uql.planner.stages import PREVIOUS
from uql.planner.steps import Measure
from uql.planner.syntax import NOT_LITERAL, literal_value
from uql.values import operators, terms
from uql.values.batch import ONE_ROW
from uql.values.convert import from_python, to_python
from uql.values.kinds import HIGHEST_INTEGER
from uql.values.terms import NOW, PREVIOUS_EDGE, PREVIOUS_NODE, THIS, UNKNOWN, Apply, Holds, Slot, Term
from uql_engine.errors import UnknownNameError, unknown_name
from uql_engine.graph.elements import Elements
from uql_engine.graph.schema import SYSTEM_PROPERTIES, Kind, check_name, dtype_of
from uql_grammar import ast


class Binder(Struct):
    """In a filter, `this` is the kind of element tested, and `this_alias` another name for it."""

    planning: Planning
    aliases: Mapping[str, Slot]
    this: Kind | None = None
    this_alias: str | None = None
    has_previous: bool = False
    measures: list[Measure] | None = None  # collects the aggregates, where they are allowed
    repeated: Mapping[ast.Node, Slot] = field(default_factory=dict)  # expressions that an earlier step computed
    folded: frozenset[str] = frozenset()  # the slots that the enclosing `reduce`s define
    _guards: list[Term] = field(default_factory=list)

    def bind(self, node: ast.Node) -> Term:
        if self.repeated and node in self.repeated:
            return replace(self.repeated[node], span=node.span)
        if (value := literal_value(node)) is not NOT_LITERAL:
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
        if (value := literal_value(node)) is not NOT_LITERAL:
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
        if name == self.this_alias or (self.this and name.lower() == "this" and name not in self.aliases):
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
        operation, columns, result = operators.member_of(name, schema), target.holds.columns, UNKNOWN
        if target.holds in (NODE, EDGE):
            kind: Kind = "node" if target.holds == NODE else "edge"
            self.check_property(kind, name, word, schema)
            result = ID_TEXT if name in ("_id", "_from", "_to") else UNKNOWN
            if schema is None and _differs_by_schema(self.planning.graph.elements(kind), name):
                operation = replace(operation, can_fail=True)  # what suits one schema's values may fail on another's
        elif target.holds.member in (NODE, EDGE):
            self.check_property("node" if target.holds.member == NODE else "edge", name, word, schema)
            result = Holds("list", ID_TEXT if name in ("_id", "_from", "_to") else UNKNOWN)
        elif columns is not None:
            if name not in columns:
                error = unknown_name("column", name, columns, f"{self.planning.source.quote(target.span)} has")
                error.message += f" Its columns are {', '.join(columns)}."
                if "_uuid" in columns:
                    error.message += (
                        f" For properties, add find().nodes({self.planning.source.quote(target.span)}._uuid) as n."
                    )
                raise self.planning.error(word, error)
            is_id = name in ("_id", "_from", "_to") or (name.endswith("_id") and name.removesuffix("_id") in columns)
            result = ID_TEXT if is_id else PATH if name == "path" else UNKNOWN
        return Apply(whole.span, operation, (target,), holds=result)

    def _list(self, node: ast.List) -> Term:
        members = tuple(map(self.bind, node.members))
        return Apply(node.span, operators.MAKE_LIST, members, holds=Holds("list", shared_by(members)))

    def _object(self, node: ast.Object) -> Term:
        keys = tuple(entry.key.text for entry in node.entries)
        return Apply(node.span, operators.object_with(keys), tuple(self.bind(entry.value) for entry in node.entries))

    def _unary(self, node: ast.Unary) -> Term:
        operand = self.condition(node.operand) if node.operator == "!" else self.bind(node.operand)
        return Apply(node.span, operators.UNARY[node.operator], (operand,))

    def _binary(self, node: ast.Binary) -> Term:
        if node.operator == "<>" and isinstance(node.right, ast.Literal) and node.right.value is not None:
            written = self.planning.source.quote(node.span)
            raise self.planning.error(node, f'In {written}: "<>" needs a list of two ends. For inequality, write "!=".')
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
        otherwise = None if node.otherwise is None else self.bind(node.otherwise)
        outcomes = [*(then for _, then in branches), *([otherwise] if otherwise else [])]
        return terms.Case(node.span, branches, otherwise, holds=shared_by(outcomes))

    def _fold(self, node: ast.Fold) -> Term:
        for word in (node.total, node.member):
            with self.planning.source.blame(word.span):
                check_name(word.text, "alias")
        start, members = self.bind(node.start), self.bind(node.members)
        total = self.planning.slot(node.total.span)
        member = self.planning.slot(node.member.span, members.holds.member or UNKNOWN)
        local = {**self.aliases, node.total.text: total, node.member.text: member}
        step = replace(self, aliases=local, repeated={}, folded=self.folded | {total.name, member.name}).bind(node.step)
        return terms.Fold(node.span, total.name, start, member.name, members, step)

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
        ast.Call: bind_call,
        ast.Method: _method,
    }


_MISPLACED: dict[type, str] = {
    ast.Condition: "{condition} works only as a filter. An object is written {key: value}.",
    ast.Projection: "A projection such as {*} works only on a returned item, or a column of table().",
    ast.Aliased: '"as" does not work here.',
    ast.Range: "A range does not work here.",
}


def missing_parameter(name: str, given: Mapping[str, Any]) -> UnknownNameError:
    return unknown_name("value for the parameter", name, (other for other in given if other != NOW))


def all_of(parts: list[Term]) -> Term:
    span = ast.Span(min(part.span.start for part in parts), max(part.span.end for part in parts))
    return parts[0] if len(parts) == 1 else terms.Logical(span, False, tuple(parts))


def _differs_by_schema(elements: Elements, name: str) -> bool:
    types = {each.properties[name].type for each in elements.schemas.values() if name in each.properties}
    return len({"number" if dtype.is_numeric() else dtype for dtype in map(dtype_of, types)}) > 1


def _operator(span: ast.Span, symbol: str, left: Term, right: Term) -> Term:
    sides = left, right
    is_id = [ID_TEXT in (side.holds, side.holds.member) for side in sides]
    if symbol in (*operators.RELATIONS, "in", "nin", "<>", "<=>") and is_id[0] != is_id[1]:
        other = sides[is_id[0]]
        as_text = Apply(other.span, operators.AS_ID_TEXT, (other,))
        sides = (left, as_text) if is_id[0] else (as_text, right)
    applied = Apply(span, operators.BINARY[symbol], sides)
    absent = [Apply(span, operators.UNARY["is null"], (slot,)) for side in (left, right) if (slot := _previous(side))]
    if symbol not in operators.RELATIONS or not absent:
        return applied
    return terms.Logical(span, True, (*absent, applied))  # a comparison with a neighbour that is not there is true


def _previous(term: Term) -> Term | None:
    """Return `prev_n` or `prev_e`, if the term is that or one of its properties."""
    if isinstance(term, Apply) and term.operation.name.startswith("."):
        term = term.arguments[0]
    return term if isinstance(term, Slot) and term.name in PREVIOUS else None
