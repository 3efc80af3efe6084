"""Plans the `algo` statement, in each of its ways to run."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal

from uql.planner.chains import Chain
from uql.planner.expressions import Binder
from uql.planner.filters import selector_of
from uql.planner.patterns import written
from uql.planner.scope import Scope
from uql.planner.stages import AlgorithmRows, AlgorithmSite
from uql.planner.steps import Item, Search, Task
from uql.values.terms import Holds
from uql_engine.catalog.declaration import Algorithm, Argument
from uql_engine.catalog.shape import Shape
from uql_engine.errors import ArgumentError, unknown_name
from uql_engine.graph.schema import check_name
from uql_grammar import ast

_FILE_OPTIONS = ("header", "raw", "overwrite")
Part = Literal["results", "second", "statistics"]


def plan_algorithm(scope: Scope, chain: Chain, clause: ast.ChainClause, *, stands_alone: bool) -> None:
    planning = scope.planning
    way = chain.get("stream", "stats", "write")
    if way and way.name == "write":
        raise planning.error(way, 'write() is a statement of its own, with no alias. Put ";" before what follows.')
    site = site_of(Binder(planning, scope.aliases), chain)
    rule, name = site.algorithm.shape_rule, site.algorithm.name
    shape = site.call.shape if site.call else rule if isinstance(rule, Shape) else None
    parts: list[Part] = ["results", "second"] if way is None else ["statistics" if way.name == "stats" else "results"]
    if len(clause.aliases) > len(parts):
        raise planning.error(clause.aliases[-1], f'There is nothing for the alias "{clause.aliases[-1].text}" to name.')
    if not clause.aliases and not stands_alone:
        raise planning.error(clause, 'Name the results, as in "algo(degree).params() as r".')
    for part, alias in zip(parts, clause.aliases or (None,), strict=False):
        if part == "second" and (shape is None or slots_of(site)):
            raise planning.error(alias or clause, "An algorithm that reads an alias has no second alias. Use .stats().")
        if shape and part != "results" and not shape.stats and not (part == "second" and shape.second):
            detail = f', so there is nothing for the alias "{alias.text}" to name' if part == "second" and alias else ""
            raise planning.error(alias or clause, f"{name} has no statistics{detail}.")
        columns = None if shape is None else _columns(shape, part)
        slot = scope.define(alias, clause.span, Holds("object", columns=columns)).name
        stage = AlgorithmRows(chain.node.span, site, part, slot)
        step = scope.extend(Search(clause.span, (stage,), (slot,), clause.optional, ordered=True), [slot])
        if part == "results":
            planning.sites[slot] = site
            if site.call and (site.call.values["order"] or site.call.shape.order):
                planning.ordered.add(step)
            first = step
        if alias is None:
            scope.block.items.append(Item(name, slot, step, site=planning.sites.get(slot)))
    if len(clause.aliases) == 2:
        scope.current = first


def _columns(shape: Shape, part: Part) -> tuple[str, ...]:
    if part == "results":
        return tuple(shape.shown_columns)
    return tuple(shape.table(shape.second).shown_columns if part == "second" and shape.second else shape.stats)


def slots_of(site: AlgorithmSite) -> frozenset[str]:
    return site.node_filter.slots | site.edge_filter.slots | (site.parameters.slots if site.parameters else frozenset())


def site_of(binder: Binder, chain: Chain) -> AlgorithmSite:
    planning, named = binder.planning, chain.required(chain.head)
    with planning.source.blame(named.span):
        algorithm = planning.registry.get(named.text if isinstance(named, ast.Name) else str(binder.constant(named)))
    nodes = selector_of(binder, "node", written(chain, chain.get("node_filter"), may_alias=False).filter)
    edges = selector_of(binder, "edge", written(chain, chain.get("edge_filter"), may_alias=False).filter)
    chain.flag("stats")
    given = [node for name in ("params", "stream") if (node := chain.argument(chain.get(name))) is not None]
    entries = tuple(entry for node in given for entry in _entries(binder, node, "params()"))
    spans = {entry.key.text: entry.value.span for entry in entries}
    for entry in entries:
        with planning.source.blame(entry.key.span):
            algorithm.argument(entry.key.text, None)
    per_row = frozenset(entry.key.text for entry in entries if _reads_alias(binder, entry.value))
    arguments = [_argument(binder, algorithm, entry) for entry in entries if entry.key.text not in per_row]
    if per_row:
        parameters = binder.bind(ast.Object(chain.node.span, entries))
        return AlgorithmSite(chain.node.span, algorithm, None, parameters, nodes, edges, spans, per_row)
    with planning.source.blame((chain.get("params") or chain.head).span):
        return AlgorithmSite(chain.node.span, algorithm, algorithm.call(arguments), None, nodes, edges, spans)


def _reads_alias(binder: Binder, value: ast.Node) -> bool:
    if isinstance(value, ast.Name) and value.text not in binder.aliases:
        error = unknown_name("alias", value.text, binder.aliases)
        error.message += f' Text needs quotes: "{value.text}".'
        raise binder.planning.error(value, error)
    return any(isinstance(node, ast.Name) for node in value.walk()) and bool(binder.bind(value).slots)


def _entries(binder: Binder, node: ast.Node, taker: str) -> tuple[ast.Entry, ...]:
    """Read an object. A property may be written `@schema.p` without quotes."""
    if isinstance(node, ast.Object):
        return tuple(ast.Entry(entry.span, entry.key, _quoted(entry.value)) for entry in node.entries)
    given = None if isinstance(node, ast.Condition) else binder.constant(node)
    if not isinstance(given, dict):
        raise binder.planning.error(node, f"{taker} takes an object, such as {{key: value}}.")
    return tuple(
        ast.Entry(node.span, ast.Word(node.span, key), ast.Literal(node.span, v, type(v))) for key, v in given.items()
    )


def _quoted(node: ast.Node) -> ast.Node:
    if isinstance(node, ast.List):
        return ast.List(node.span, tuple(map(_quoted, node.members)))
    if isinstance(node, ast.Member) and isinstance(node.target, ast.Schema) and node.name:
        return ast.Literal(node.span, f"@{node.target.name or '*'}.{node.name.text}", str)
    return node


def _argument(binder: Binder, algorithm: Algorithm, entry: ast.Entry) -> Argument:
    value = binder.constant(entry.value)
    with binder.planning.source.blame(entry.value.span):
        return algorithm.argument(entry.key.text, value)


def plan_task(binder: Binder, chain: Chain, *, background: bool) -> Task:
    planning, write = binder.planning, chain.need("write", "stream", "stats")
    site = site_of(binder, chain)
    assert site.call is not None
    shape, name = site.call.shape, site.algorithm.name
    argument = chain.argument(write)
    targets: dict[str, dict[str, Any]] = {}
    for entry in () if argument is None else _entries(binder, argument, "write()"):
        key = entry.key.text
        offered = {"file": shape.files, "db": shape.writebacks}
        with planning.source.blame(entry.span):
            if key not in offered:
                raise unknown_name("target", key, offered, "write() has")
            if targets:
                raise ArgumentError('write() takes "file" or "db", not both.')
            if not offered[key]:
                raise ArgumentError(f"{name} gives nothing to write to a {'file' if key == 'file' else 'property'}.")
            targets[key] = _names(binder, entry, offered[key])
    files = targets.get("file", {})
    options = {option: bool(files.pop(option)) for option in _FILE_OPTIONS if option in files}
    return Task(site, files, options, targets.get("db", {}), background)


def _names(binder: Binder, target: ast.Entry, keys: Collection[str]) -> dict[str, Any]:
    kind = target.key.text
    options = _FILE_OPTIONS if kind == "file" else ()
    names = {}
    for entry in _entries(binder, target.value, f'"{kind}"'):
        key, value = entry.key.text, binder.constant(entry.value)
        with binder.planning.source.blame(entry.span):
            if key not in keys and key not in options:
                error = unknown_name("key", key, [*keys, *options], f'"{kind}" has')
                error.message += f" Here it takes {', '.join(keys)}."
                raise error
            if value not in (0, 1) if key in options else not isinstance(value, str):
                raise ArgumentError(f'"{key}" takes {"true or false" if key in options else "a name in quotes"}.')
            if kind == "db":
                check_name(value, "property")
        names[key] = value
    if not names.keys() - set(options):
        raise ArgumentError(f'"{kind}" needs one of {", ".join(keys)}.')
    if kind == "db" and len(set(names.values())) < len(names):
        raise ArgumentError("Each property needs a name of its own.")
    return names
