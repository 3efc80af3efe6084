"""Snapshots under many small changes, against plain lists."""

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from uql_engine.arrays import MISSING, take
from uql_engine.graph.column import Column, Growable
from uql_engine.graph.pairs import PairSet
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Topology
from uql_engine.runtime import Job

SIZE = 3000
writes = st.lists(st.tuples(st.integers(0, SIZE + 40) | st.integers(0, 12), st.none() | st.integers(0, 9)), max_size=8)


def as_indices(values):
    return np.array(values, np.uint32)


@settings(max_examples=60)
@given(st.lists(writes, max_size=40), st.sampled_from([0, SIZE]))
def test_a_column_keeps_the_last_write_and_old_versions_stay(batches, base_size):
    model = list(range(base_size)) + [None] * (SIZE + 50 - base_size)
    column = Column.of(pl.Series(model[:base_size], dtype=pl.Int64))
    versions = []
    for batch in batches:
        versions.append((column, list(model)))
        column = column.with_values(as_indices([p for p, _ in batch]), pl.Series([v for _, v in batch], dtype=pl.Int64))
        for position, value in batch:
            model[position] = value
    for version, values in [*versions[::7], (column, model)]:
        assert version.take(as_indices([*range(len(values)), MISSING])).to_list() == [*values, None]


@given(st.sampled_from([1, 20, 5000]), st.booleans(), st.integers(0, 99))
def test_keys_are_found_by_each_method(probe_count, as_text, seed):
    random = np.random.default_rng(seed)
    keys, probes = pl.Series(random.integers(-4000, 4000, 9000)), pl.Series(random.integers(-4100, 4100, probe_count))
    keys, probes = (keys.cast(pl.String), probes.cast(pl.String)) if as_text else (keys, probes)
    column = Column.of(keys[:-5]).with_values(as_indices(range(8995, 9000)), keys[-5:])
    last = {key: position for position, key in enumerate(keys)}
    assert column.find(probes).tolist() == [last.get(probe, MISSING) for probe in probes]
    assert column.find_one(probes[0]) == last.get(probes[0], MISSING)


def test_two_snapshots_can_append_to_the_same_array():
    first = Growable(as_indices([1])).extended(as_indices([2]))
    left, right = first.extended(as_indices([3])), first.extended(as_indices([4]))
    assert [each.values.tolist() for each in (first, left, right)] == [[1, 2], [1, 2, 3], [1, 2, 4]]


def test_a_serial_follows_its_node_through_compaction_and_is_never_reused():
    graph = Graph().with_nodes("default", pl.Series(["a", "b", "c"]))
    serials = graph.nodes.serials(as_indices([0, 1, 2]))
    graph = graph.without_nodes(as_indices([0, 2])).compacted().with_nodes("default", pl.Series(["c"]))
    assert graph.nodes.uuids(as_indices([1])).to_list() == [3]
    assert graph.nodes.find_serials(serials).tolist() == [MISSING, 0, MISSING]


def test_the_adjacency_is_in_edge_order_with_any_number_of_threads():
    ends = np.random.default_rng(0).integers(0, 5000, (2, 400_000)).astype(np.uint32)
    order = np.argsort(ends[0], kind="stable")
    for threads in (1, 3):
        with Job(threads):
            adjacency = Topology(5000, *ends).adjacency("out")
            assert np.array_equal(adjacency.edges, order)
        assert np.array_equal(adjacency.targets, ends[1][order])


@given(st.sampled_from([(1, 50), (300, 100_000), (3, 9000)]), st.integers(0, 99))
@settings(max_examples=6)
def test_pairs_are_numbered_in_order_of_arrival(tier, sizes, seed):
    random, pairs, model = np.random.default_rng(seed), PairSet(*sizes), {}
    for count in (5, 100, 3000, 3000):
        groups, nodes = (random.integers(0, size, count).astype(np.uint32) for size in sizes)
        keys = list(zip(groups.tolist(), nodes.tolist(), strict=True))
        assert pairs.find(groups, nodes).tolist() == [model.get(key, MISSING) for key in keys]
        assert pairs.add(groups, nodes).tolist() == [model.setdefault(key, len(model)) for key in keys]


@given(st.lists(st.integers(0, 8999), max_size=12))
def test_rows_are_gathered_from_a_column_of_objects_in_chunks(rows):
    objects = [{"n": n, "names": [str(n)] * (n % 3)} if n % 5 else None for n in range(3000)]
    column = pl.concat([pl.Series(objects)] * 3, rechunk=False)
    assert take(column, as_indices(rows)).to_list() == [objects[row % 3000] for row in rows]
