"""Columns of paths. Polars has no types of our own, so field names that no user can write mark them."""

from __future__ import annotations

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Array
from uql_engine.graph.snapshot import Graph

NODE = pl.UInt32()  # a node's position
EDGE = pl.Int32()  # an edge's position
PATH_NODES, PATH_EDGES = "\0nodes", "\0edges"
PATH = pl.Struct({PATH_NODES: pl.List(NODE), PATH_EDGES: pl.List(EDGE)})


def paths(nodes: Array, edges: Array, lengths: Array) -> pl.Series:
    """Make a column of paths from their nodes and edges, end to end. Path i has `lengths[i]` edges."""
    node_lists = arrays.lists(nodes.astype(np.uint32, copy=False), lengths + 1)
    edge_lists = arrays.lists(edges.astype(np.int32, copy=False), lengths)
    return pl.DataFrame({PATH_NODES: node_lists, PATH_EDGES: edge_lists}).to_struct()


def path_texts(graph: Graph, column: pl.Series) -> pl.Series:
    """Write each path as `start--[edge uuid]--next--[edge uuid]--end`."""
    node_lists, edge_lists = column.struct.unnest()
    nodes, counts = arrays.flatten(node_lists)
    edges = arrays.flatten(edge_lists)[0]
    edge_after = np.full(len(nodes), arrays.MISSING, np.uint32)
    edge_after[np.delete(np.arange(len(nodes)), np.cumsum(counts) - 1)] = edges.to_numpy()
    links = "--[" + graph.edges.uuids(edge_after).cast(pl.String) + "]--"
    return arrays.lists(graph.ids.text(nodes.to_numpy()) + links.fill_null(""), counts).list.join("")
