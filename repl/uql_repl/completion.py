"""Decides what may come next in a half-typed statement. It needs no terminal."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import chain as joined
from itertools import pairwise

import uql
from uql import language
from uql_repl import suggestions, vocabulary
from uql_repl.context import Context, Frame, Link, ends_value
from uql_repl.help import PICTURE_PARAMETERS
from uql_repl.suggestions import KINDS, Offer, Suggestion, described, matching, named, quoted
from uql_repl.tokens import NOTHING, Token, last_statement, tokenize

Suggestions = Iterable[Suggestion]

_NODE_CALLS = frozenset({"nodes", "n", "nf", "src", "dest"})
_EDGE_CALLS = frozenset({"edges", "e", "re", "le", "shortest", "path_ascend", "path_descend"})
_ELEMENTS = {"this": KINDS, "prev_n": ("node",), "prev_e": ("edge",)}


def complete_statement(db: uql.Connection, text: str, parameters: Iterable[str] = ()) -> Offer:
    """Return what could replace the word with which `text` ends. `parameters` are the names bound for `$`."""
    *_, probe = tokenize(text + "x")
    if probe.kind == "comment":
        return Offer(0, [])
    tokens = last_statement(text)
    word = tokens.pop() if tokens and tokens[-1].end == len(text) and tokens[-1].kind != "mark" else NOTHING
    place = _Place(db, tokens)
    if word.kind in ("number", "string"):
        return Offer(0, [])
    if word.kind == "parameter":
        return Offer(len(word.text), matching((Suggestion(f"${name}", "parameter") for name in parameters), word.text))
    if word.kind == "open_string" and place.wants_file():
        return suggestions.files(word.text[1:])
    found = matching(place.candidates(), word.unquoted)
    if word.kind == "open_string":
        found = [each for each in found if each.text.startswith('"')]
    return Offer(len(word.text), found)


class _Place:
    """The point in a statement just before the word that is being typed."""

    def __init__(self, db: uql.Connection, tokens: list[Token]) -> None:
        self.db = db
        self.tokens = tokens
        self.context = Context(tokens)
        self.links, self.frames = self.context.enclosing_call()
        self.head, self.method = (self.links[0].name, self.links[-1].name) if self.links else ("", "")

    def wants_file(self) -> bool:
        return self.head in ("load", "export") and self.method != "into" and self.frames[0].position == 0

    def candidates(self) -> Suggestions:
        last, frame = self.context.before(), self.context.frame
        if last.text == ".":
            return self._members()
        if last.text == "@":
            return suggestions.schemas(self.db, self._kinds())
        if last.word == "as" or (last.text == "," and frame.holds_clauses and not frame.clause):
            return ()  # a new alias
        if last.word in ("order", "group"):
            return [Suggestion("by", text="by ")]
        if frame.holds_clauses:
            return self._in_clauses()
        if ends_value(last):
            return described(vocabulary.OPERATORS | {"as": vocabulary.LATER_CLAUSES["as"]}, " ")
        if last.text == "{" and ends_value(self.context.before(2)):
            return suggestions.properties(self.db, KINDS)  # a projection
        return self._in_arguments()

    def _kinds(self) -> tuple[str, ...]:
        """Tell from the calls around the place whether it is about nodes, edges or either."""
        for link in (link for frame in reversed(self.context.frames) for link in reversed(frame.owner)):
            if link.name in _NODE_CALLS or link.name.startswith("node_"):
                return ("node",)
            if link.name in _EDGE_CALLS or link.name.startswith("edge_"):
                return ("edge",)
        return KINDS

    def _members(self) -> Suggestions:
        owner, links = self.context.before(2), self.context.frame.chain
        if owner.text in (")", "]"):
            return _methods(links) if links else ()
        if self.context.before(3).text == "@":
            return suggestions.properties(self.db, self._kinds(), None if owner.text == "*" else owner.unquoted)
        if owner.text in _ELEMENTS:
            return self._properties(self._kinds() if owner.text == "this" else _ELEMENTS[owner.text])
        known = {each.name: each.description for each in self._properties(KINDS)}
        return (named(name, known.get(name, "column")) for name in self._aliases().get(owner.unquoted, ()))

    def _properties(self, kinds: tuple[str, ...], schema: str | None = None) -> Suggestions:
        return joined(suggestions.properties(self.db, kinds, schema), suggestions.system_properties(kinds))

    def _aliases(self) -> dict[str, list[str]]:
        """Ask about the statement with its open call emptied, and with open subqueries as plain clauses."""
        unfinished = next((frame for frame in self.context.frames if not frame.holds_clauses), None)
        subqueries = {frame.start for frame in self.context.frames[1:] if frame.holds_clauses}
        words = []
        for token, following in pairwise([*self.tokens, NOTHING]):
            if unfinished and token.start == unfinished.start:
                words.append("()" if unfinished.owner else "")
                break
            if subqueries.isdisjoint((token.start, following.start)):
                words.append(token.text if token.end == following.start else token.text + " ")
        return self.db.aliases("".join(words))

    def _in_clauses(self) -> Iterator[Suggestion]:
        last, clause = self.context.before(), self.context.frame.clause
        starts = last.text in ("", "{") or last.word in ("explain", "profile", "debug", "task", "try", "optional")
        if ends_value(last):
            if clause == "order":
                yield from described(vocabulary.SORT_ORDERS)
            yield from described({"return": ""} | vocabulary.LATER_CLAUSES | vocabulary.OPENING_CLAUSES, " ")
            if clause:
                yield from described(vocabulary.OPERATORS, " ")
            if clause != "return":
                yield from _chains()
        elif starts or last.word in ("union", "all"):
            yield from _chains()
            yield from described(vocabulary.OPENING_CLAUSES | (vocabulary.PREFIXES if last is NOTHING else {}), " ")
        else:
            yield from self._values()

    def _values(self) -> Iterator[Suggestion]:
        yield from (named(alias, "alias") for alias in self._aliases())
        yield from (Suggestion(name, "function", f"{name}(") for name in language.FUNCTIONS)
        yield from described(vocabulary.VALUE_WORDS)

    def _in_arguments(self) -> Suggestions:
        objects = [frame for frame in self.frames if frame.bracket == "{"]
        if self.head == "algo" and self.method in ("algo", "params", "write"):
            return self._in_algo(objects)
        if self.head in ("load", "export") and objects:
            options = vocabulary.LOAD_OPTIONS if self.head == "load" else vocabulary.FILE_OPTIONS
            return _unused_keys(described(options), objects[0]) if objects[0].key is None else ()
        if self.head == "algo_dv":
            return self._in_algo_dv(objects)
        if self.method == "task":
            return suggestions.tasks(self.db)
        if self.method == "projection" and self.head != "create":
            return quoted(suggestions.projections(self.db))
        if self.method == "direction":
            return described(vocabulary.DIRECTIONS)
        if self.method == "graph" and self.head not in ("create", "load", "export"):
            return quoted(suggestions.graphsets(self.db))
        if self.method == "subgraph":
            return (each for each in _chains() if each.name == "n")
        writes = self.method == "set" or (self.head in ("insert", "upsert") and self.method in ("nodes", "edges"))
        if writes and objects and objects[-1].key is None:
            schema = next((link.argument for link in self.links if link.name == "into"), None)
            return _unused_keys(self._properties(self._kinds(), schema), objects[-1])
        if any(frame.bracket == "{" and not frame.holds_clauses for frame in self.context.frames):
            return joined(self._properties(self._kinds()), self._values())
        return self._values()

    def _in_algo(self, objects: list[Frame]) -> Suggestions:
        if self.method == "algo":
            return suggestions.algorithms(self.db)
        if not objects or self.links[0].argument.lower() not in map(str.lower, self.db.algorithms()):
            return ()
        algorithm = self.db.describe(self.links[0].argument)
        if self.method == "write":
            return _write_keys(algorithm, objects)
        if objects[0].key is not None:
            return self._parameter_values(algorithm, objects[0].key)
        unused = (each for each in algorithm.parameters.values() if objects[0].keys.isdisjoint(each.about.names()))
        return _unused_keys((Suggestion(each.name, each.about.doc or each.accepts) for each in unused), objects[0])

    def _in_algo_dv(self, objects: list[Frame]) -> Suggestions:
        if self.method == "algo_dv":
            return joined(suggestions.algorithms_run(self.db), suggestions.algorithms(self.db))
        if self.method == "id":
            return suggestions.tasks(self.db, self.links[0].argument)
        if objects and objects[0].key is None:
            return _unused_keys(described(PICTURE_PARAMETERS), objects[0])
        return described({"3": "the default", "2": ""}) if objects and objects[0].key == "dimensions" else ()

    def _parameter_values(self, algorithm: uql.Algorithm, key: str) -> Iterator[Suggestion]:
        if key == "projection":
            yield from quoted(suggestions.projections(self.db))
        for parameter in (each for each in algorithm.parameters.values() if key in (each.name, *each.about.names())):
            for choice in parameter.choices:
                written = json.dumps(choice)
                yield Suggestion(written.strip('"'), "the default" if choice == parameter.default else "", written)
            kinds = [kind for kind in KINDS if f"{kind} property" in parameter.accepts]
            yield from quoted(suggestions.properties(self.db, kinds))


def _chains() -> Iterator[Suggestion]:
    for name in dict.fromkeys([*vocabulary.CHAINS, *language.METHODS]):
        if name in language.METHODS:
            text = f"{name}(" if name in vocabulary.CHAINS_WITH_ARGUMENTS else f"{name}()"
            yield Suggestion(name, vocabulary.CHAINS.get(name, ""), text)


def _methods(links: list[Link]) -> Iterator[Suggestion]:
    head, descriptions = links[0].name, vocabulary.METHODS
    used = {link.name for link in links[1:]} if head not in ("create", "drop") else set()
    for name in language.METHODS.get(head, ()):
        if name not in used or name in ("n", "e", "re", "le", "nf"):
            text = f"{name}()" if name in vocabulary.METHODS_WITHOUT_ARGUMENTS else f"{name}("
            yield Suggestion(name, descriptions.get(f"{head}.{name}", descriptions.get(name, "")), text)


def _write_keys(algorithm: uql.Algorithm, objects: list[Frame]) -> Suggestions:
    if objects[-1].key is not None:
        return ()
    try:
        shape = algorithm.call([]).shape
        files, properties = list(shape.files), list(shape.writebacks)
    except uql.Error:  # what it writes is known only once it has its parameters
        files, properties = ["filename"], ["property"]
    if len(objects) == 1:
        keys = vocabulary.WRITE_TARGETS
    elif objects[0].key == "file":
        keys = dict.fromkeys(files, "the file to write") | vocabulary.FILE_OPTIONS
    else:
        keys = dict.fromkeys(properties, "the property to write")
    return _unused_keys(described(keys), objects[-1])


def _unused_keys(keys: Suggestions, frame: Frame) -> Suggestions:
    return (key._replace(text=f"{key.text or key.name}: ") for key in keys if key.name not in frame.keys)
