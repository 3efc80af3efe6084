"""Reads GraphML, and Gephi's GEXF, from the events of an XML parser. Nested graphs are read as one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar
from xml.parsers import expat

from msgspec import Struct

from uql_engine.errors import FileError
from uql_engine.formats.headings import DIRECTED, FROM, ID, SCHEMA, TO, TYPE_WORDS, parse_heading, typed_heading
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.networks import Gatherer
from uql_engine.formats.readers.sources import read_bytes, read_utf8
from uql_engine.formats.report import shown
from uql_engine.formats.table import Network
from uql_engine.graph.schema import Kind

TYPE_NOTE = "uql:"  # a key's `desc` of `uql:datetime` gives a type that GraphML has no word for
DEFINITIONS_NOTE = "uql-schemas:"  # starts the `desc` of a file that we wrote
_LABEL_KEYS = ("labelV", "labelE")  # as TinkerPop names them

Attributes = dict[str, str]


class _Key(Struct):
    """A declared property. `name` is None for the drawing data of editors."""

    name: str | None
    type: str
    default: str | None = None

    @property
    def heading(self) -> str:
        return SCHEMA if self.name in _LABEL_KEYS else typed_heading(self.name or "", self.type)


class _XmlReader(ABC):
    """Keeps the open nodes and edges on a stack. A subclass knows the elements that carry their properties."""

    root: ClassVar[str]

    def __init__(self, path: Path, reading: Reading) -> None:
        self._path, self._encoding = path, reading.options.encoding
        self._parser = expat.ParserCreate(self._encoding and "utf-8", namespace_separator=" ")
        self._gatherer = Gatherer(str(path))
        self._text: list[str] = []
        self._seen_root = False
        self.open: list[tuple[Kind, dict[str, Any]]] = []
        self.keys: dict[tuple[str, str], _Key] = {}  # by kind and id
        self.key = _Key(None, "string")  # the latest that was declared
        self.directed: bool | None = None

    def read(self) -> Network:
        parser = self._parser
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.EntityDeclHandler = self._refuse_entity
        try:
            parser.Parse(read_utf8(self._path, self._encoding) if self._encoding else read_bytes(self._path), True)
        except (expat.ExpatError, ValueError, LookupError) as error:
            cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else str(error)
            advice = ' If the file is not UTF-8, set "encoding".' if "token" in cause or "encoding" in cause else ""
            raise self.error(f"the XML cannot be read: {cause}.{advice}") from None
        for (kind, _), key in self.keys.items():
            if key.default is not None and key.name is not None:
                for record in self._gatherer.records["node" if kind == "node" else "edge"]:
                    record.setdefault(key.heading, key.default)
        return self._gatherer.network(directed=self.directed is not False)

    def error(self, message: str) -> FileError:
        return FileError(f"{self._path}, line {self._parser.CurrentLineNumber}: {message}")

    def declare(self, key_id: str, name: str | None, type_word: str, domain: str) -> None:
        self.key = _Key(name, TYPE_WORDS.get(type_word.lower(), "string"))
        self.keys |= {(kind, key_id): self.key for kind in ("node", "edge") if domain in (kind, "all")}

    def set_value(self, key_id: str, value: str) -> None:
        if not self.open:
            return  # a property of the graph itself
        kind, record = self.open[-1]
        key = self.keys.get((kind, key_id)) or _Key(key_id, "string")
        if key.name is not None:
            record[key.heading] = value if key.type in ("string", "text") else value.strip()

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self.error(f"the file declares the XML entity {shown(name)}. Entities are not expanded.")

    def _start(self, qualified: str, attributes: Attributes) -> None:
        tag = qualified.rpartition(" ")[2]
        if not self._seen_root and tag != self.root:
            raise self.error(f"the file starts with <{tag}>, not <{self.root}>.")
        self._seen_root = True
        self._text.clear()
        if tag in ("node", "edge"):
            kind: Kind = "node" if tag == "node" else "edge"
            record = {ID: attributes.get("id")} if kind == "node" else {}
            record = record or {FROM: attributes.get("source"), TO: attributes.get("target")}
            self._gatherer.add(kind, record, self._parser.CurrentLineNumber)
            self.open.append((kind, record))
        self.started(tag, attributes)

    def _end(self, qualified: str) -> None:
        tag = qualified.rpartition(" ")[2]
        if tag in ("node", "edge"):
            self.open.pop()
        elif tag == "default":
            self.key.default = "".join(self._text).strip()
        else:
            self.ended(tag, "".join(self._text))

    @abstractmethod
    def started(self, tag: str, attributes: Attributes) -> None: ...

    def ended(self, tag: str, text: str) -> None:  # noqa: B027
        """Only some formats keep values in an element's text."""


class _GraphmlReader(_XmlReader):
    root = "graphml"
    _data_key = ""
    _in_key = False
    definitions: str | None = None

    def started(self, tag: str, attributes: Attributes) -> None:
        if tag == "data":
            self._data_key = attributes.get("key", "")
        elif tag == "edge" and "directed" in attributes:
            self.open[-1][1][DIRECTED] = attributes["directed"]
        elif tag == "key":
            key_id, self._in_key = attributes.get("id", ""), True
            name = attributes.get("attr.name", None if "yfiles.type" in attributes else key_id)
            self.declare(key_id, name, attributes.get("attr.type", ""), attributes.get("for", "all"))
        elif tag == "graph" and self.directed is None:
            self.directed = attributes.get("edgedefault") != "undirected"
        elif tag == "hyperedge":
            raise self.error("a hyperedge cannot be loaded, since an edge has two ends.")

    def ended(self, tag: str, text: str) -> None:
        if tag == "data":
            self.set_value(self._data_key, text)
        elif tag == "key":
            self._in_key = False
        elif tag == "desc" and self._in_key and text.startswith(TYPE_NOTE):
            self.key.type = parse_heading(text).type or self.key.type
        elif tag == "desc" and self.directed is None and text.startswith(DEFINITIONS_NOTE):
            self.definitions = text.removeprefix(DEFINITIONS_NOTE)


class _GexfReader(_XmlReader):
    root = "gexf"
    _domain = "node"

    def started(self, tag: str, attributes: Attributes) -> None:
        if tag == "attvalue":
            self.set_value(attributes.get("for", attributes.get("id", "")), attributes.get("value", ""))
        elif tag in ("node", "edge"):
            record = self.open[-1][1]
            if "label" in attributes:
                record["label:string"] = attributes["label"]
            if tag == "edge":
                record["weight:double"] = attributes.get("weight", "1")  # the format's default
                record[DIRECTED] = attributes["type"] == "directed" if "type" in attributes else self.directed
        elif tag == "attributes":
            self._domain = attributes.get("class", "node")
        elif tag == "attribute":
            key_id = attributes.get("id", "")
            self.declare(key_id, attributes.get("title", key_id), attributes.get("type", ""), self._domain)
        elif tag == "graph":
            self.directed = attributes.get("defaultedgetype") == "directed"


def read_graphml(path: Path, reading: Reading) -> Network:
    reader = _GraphmlReader(path, reading)
    return reader.read()._replace(definitions=reader.definitions)


def read_gexf(path: Path, reading: Reading) -> Network:
    return _GexfReader(path, reading).read()
