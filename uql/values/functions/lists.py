"""Functions of lists and paths."""

from __future__ import annotations

from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from uql.values.access import at_index
from uql.values.comparison import is_member
from uql.values.convert import concat, grouping_key
from uql.values.kinds import aligned, described, fields, kind_of, simplified, struct_of
from uql.values.operation import RAW, Operation
from uql_engine import arrays
from uql_engine.errors import MismatchError
from uql_engine.graph.paths import PATH, PATH_EDGES, PATH_NODES
from uql_engine.graph.snapshot import Graph


def _size(values: pl.Series) -> pl.Series:
    return (values.str.len_chars() if kind_of(values) == "text" else values.list.len()).cast(pl.Int64)


def _owners(lengths: arrays.Ints) -> arrays.Indices:
    return np.repeat(arrays.indices(0, len(lengths)), lengths)


def _regrouped(members: pl.Series, chosen: pl.DataFrame, size: int) -> pl.Series:
    """Make a list per `row` of the members at each `index`, in the order given."""
    chosen = chosen.sort("row", maintain_order=True)
    lengths = np.bincount(chosen["row"].to_numpy(), minlength=size)
    return arrays.lists(arrays.take(members, chosen["index"].to_numpy()), lengths)


def _append(lists: pl.Series, added: pl.Series) -> pl.Series:
    lists, added = aligned(lists, added)
    members, lengths = arrays.flatten(lists)
    rows = pl.DataFrame({"row": np.concatenate((_owners(lengths), arrays.indices(0, len(lists))))}).with_row_index()
    return arrays.null_like(_regrouped(concat([members, added]), rows, len(lists)), lists)


def _combine(how: Literal["union", "semi", "anti"], left: pl.Series, right: pl.Series) -> pl.Series:
    left, right = aligned(left, right)
    (first, first_lengths), (second, second_lengths) = arrays.flatten(left), arrays.flatten(right)
    members = concat([first, second])
    rows = np.concatenate((_owners(first_lengths), _owners(second_lengths)))
    keyed = pl.DataFrame({"row": rows, "key": grouping_key(members)}).with_row_index()
    if how == "union":
        chosen = keyed.unique(["row", "key"], keep="first", maintain_order=True)
    else:  # the k-th copy of a value pairs with the k-th copy on the other side
        copy = pl.int_range(pl.len()).over("row", "key").alias("copy")
        ours, theirs = keyed.head(len(first)).with_columns(copy), keyed.slice(len(first)).with_columns(copy)
        chosen = ours.join(theirs, on=["row", "key", "copy"], how=how, nulls_equal=True).sort("index")
    return arrays.null_like(_regrouped(members, chosen, len(left)), left, right)


def _to_graph(graph: Graph, lists: pl.Series) -> pl.Series:
    paths, counts = arrays.flatten(lists)
    paths = arrays.nulls(len(paths), PATH) if paths.null_count() == len(paths) else simplified(paths)
    if kind_of(paths) != "path":
        raise MismatchError(f"needs a list of paths, and it holds {described(kind_of(paths))}")
    sides = {}
    for elements, side in zip((graph.nodes, graph.edges), fields(paths).values(), strict=True):
        members, lengths = arrays.flatten(side)
        found = pl.DataFrame(
            {"row": np.repeat(_owners(counts), lengths), "uuid": elements.uuids(arrays.to_indices(members))}
        )
        chosen = found.with_row_index().unique(["row", "uuid"]).sort("uuid")
        sides[f"{elements.kind}s"] = _regrouped(members, chosen, len(lists))
    return arrays.null_like(struct_of(sides), lists)


FUNCTIONS = [
    Operation("size", _size, ("list|text",), can_fail=False),
    Operation("head", lambda lists: at_index(lists, pl.Series([0])), ("list",)),
    Operation("append", _append, ("list", RAW)),
    Operation("listContains", lambda graph, xs, x: is_member(graph, x, xs), ("list", RAW), reads_graph=True),
    Operation("listUnion", partial(_combine, "union"), ("list", "list")),
    Operation("intersection", partial(_combine, "semi"), ("list", "list")),
    Operation("difference", partial(_combine, "anti"), ("list", "list")),
    Operation("length", lambda paths: _size(fields(paths)[PATH_EDGES]), ("path",), can_fail=False),
    Operation("pnodes", lambda paths: fields(paths)[PATH_NODES], ("path",)),
    Operation("pedges", lambda paths: fields(paths)[PATH_EDGES], ("path",)),
    Operation("toGraph", _to_graph, ("list",), reads_graph=True),
]
