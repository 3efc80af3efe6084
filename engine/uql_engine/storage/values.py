"""How each kind of value becomes pieces, and which of its earlier pieces still serve after a change."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict

from uql_engine.arrays import MISSING, Indices, slots_in
from uql_engine.graph.column import Column, Growable
from uql_engine.storage.pieces import Key, Piece, PieceWriter
from uql_engine.storage.stored_arrays import StoredGrowable, read_array, write_array
from uql_engine.storage.stored_layers import StoredLayer, StoredWrites, write_layer

Pieces = tuple[Piece, ...]

KEY_COLUMNS = ("_id", "_uuid")  # the last part of the key of a column that is searched by value
_MOST_ADDITIONS = 32  # each is a piece to read on opening, so more are merged into one


class Entry(NamedTuple):
    """A value is a `Column`, a `Growable`, an ascending array of positions, or structs and what JSON holds."""

    value: Any
    pieces: Pieces


def saved(key: Key, value: Any, old: Entry | None, writer: PieceWriter) -> Entry:
    if old is not None and old.value is value:
        return old
    if isinstance(value, Column):
        return Entry(value, _column_pieces(key, value, old, writer))
    if isinstance(value, Growable):
        return Entry(value, _array_pieces(key, value, old, writer))
    if isinstance(value, np.ndarray):
        return Entry(value, _set_pieces(key, value, old, writer))
    text = json.dumps(value, default=_plain).encode()
    if old is not None and old.pieces[0].block(0) == text:
        return Entry(value, old.pieces)
    return Entry(value, (writer.write(key, {"kind": "json"}, [text]),))


def restored(pieces: Pieces, old: Entry | None) -> Entry:
    """Whatever `old` has already read, and is still right, is kept."""
    if old is not None and old.pieces == pieces:
        return old
    match pieces[0].about["kind"]:
        case "column":
            base = old.value.base if old is not None and old.pieces[0] is pieces[0] else StoredLayer(pieces[0])
            return Entry(Column(base, StoredWrites(pieces[1:]) if pieces[1:] else None), pieces)
        case "array":
            return Entry(StoredGrowable(pieces), pieces)
        case "set":
            return Entry(np.sort(read_array(pieces), kind="stable"), pieces)
    return Entry(json.loads(pieces[0].block(0)), pieces)


def _column_pieces(key: Key, column: Column, old: Entry | None, writer: PieceWriter) -> Pieces:
    """The base layer, and then writes that override it and each other in turn."""
    if old is None or old.value.base is not column.base:
        kept: Pieces = (write_layer(writer, key, column.base, is_key=key[-1] in KEY_COLUMNS),)
    elif column.last_write and column.last_write[0] is old.value.recent and len(old.pieces) <= _MOST_ADDITIONS:
        return (*old.pieces, write_layer(writer, key, column.last_write[1]))
    else:
        kept = old.pieces[:1]
    return kept if column.recent is None else (*kept, write_layer(writer, key, column.recent))


def _array_pieces(key: Key, array: Growable, old: Entry | None, writer: PieceWriter) -> Pieces:
    """Consecutive parts. Each is at least twice as long as the next, so there are few and rewriting one is rare."""
    kept = list(old.pieces) if old is not None and array.starts_with(old.value) else []
    start = sum(piece.about["size"] for piece in kept)
    if kept and start == len(array):
        return tuple(kept)
    while kept and kept[-1].about["size"] < 2 * (len(array) - start):
        start -= kept.pop().about["size"]
    return (*kept, write_array(writer, key, "array", array.values[start:]))


def _set_pieces(key: Key, members: Indices, old: Entry | None, writer: PieceWriter) -> Pieces:
    """Disjoint parts, in any order."""
    if old is not None and len(old.pieces) <= _MOST_ADDITIONS and (added := _added(old.value, members)) is not None:
        return (*old.pieces, write_array(writer, key, "set", added)) if len(added) else old.pieces
    return (write_array(writer, key, "set", members),)


def _added(old: Indices, new: Indices) -> Indices | None:
    """Return the members that are only in `new`, or None if it lacks one of `old`."""
    if len(new) < len(old):
        return None
    same = _common_length(old, new)
    old, new = old[same:][::-1], new[same:][::-1]
    same = _common_length(old, new)
    old, new = old[same:][::-1], new[same:][::-1]
    added = new[slots_in(old, new) == MISSING]
    return added if len(added) == len(new) - len(old) else None


def _common_length(shorter: Indices, longer: Indices) -> int:
    differs = shorter != longer[: len(shorter)]
    return int(differs.argmax()) if differs.any() else len(shorter)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else asdict(value)
