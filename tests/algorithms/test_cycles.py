from dataclasses import replace
from datetime import datetime, timedelta
from itertools import combinations, pairwise, permutations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.structure import any_multigraphs, file_lines
from tests.algorithms.support import Sample, random_graph, run
from uql_engine.errors import ArgumentError, DataError

directions = st.sampled_from(["in", "out", "both"])


def walked(sample, direction):
    graph = replace(sample, directed=sample.directed and direction != "both").networkx()
    return graph.reverse() if graph.is_directed() and direction == "in" else graph


def found_cycles(answer):
    """Each row's nodes and edge `_uuid`s, once its columns are seen to agree."""
    found = []
    for length, uuids, _, path in answer.rows.rows():
        nodes, edges = path.values()
        assert nodes == [uuid - 1 for uuid in uuids + uuids[:1]] and len(edges) == length == len(uuids)
        found.append((tuple(nodes[:-1]), tuple(edge + 1 for edge in edges)))
    return found


def edge_choices(graph, nodes):
    sides = (graph[a].get(b, ()) for a, b in pairwise((*nodes, nodes[0])))
    return [edges for edges in product(*sides) if len(set(edges)) == len(edges)]


def canonical(graph, nodes):
    ways = [list(nodes)] if graph.is_directed() else [list(nodes), list(reversed(nodes))]
    return min(way[place:] + way[:place] for way in ways for place in range(len(way)))


@given(
    sample=any_multigraphs(max_nodes=7, max_edges=16),
    direction=directions,
    lengths=st.lists(st.integers(1, 7), min_size=2),
)
def test_cycles_match_networkx(tier, sample, direction, lengths):
    graph, params = walked(sample, direction), {"min_length": min(lengths), "max_length": max(lengths)}
    expected = [nodes for nodes in nx.simple_cycles(graph, max(lengths)) if len(nodes) >= min(lengths)]
    found = found_cycles(run("cycles", sample, direction=direction, **params))
    assert sorted(canonical(graph, nodes) for nodes, _ in found) == sorted(
        canonical(graph, nodes) for nodes in expected
    )
    assert all(nodes[0] == min(nodes) and edges in edge_choices(graph, nodes) for nodes, edges in found)
    by_edges = found_cycles(run("cycles", sample, direction=direction, parallel_edges=True, **params))
    every_choice = {frozenset(edges) for nodes in expected for edges in edge_choices(graph, nodes)}
    assert len(by_edges) == len(every_choice)
    assert {frozenset(edges) for _, edges in by_edges} == every_choice


@given(
    sample=any_multigraphs(max_nodes=5, max_edges=18, weights=(None, 1.0, 2.0, 3.0, 4.0, 5.0)),
    direction=directions,
    parallel_edges=st.booleans(),
)
def test_rising_times_match_enumeration(tier, sample, direction, parallel_edges):
    graph, times, expected = walked(sample, direction), [None, *sample.edge_properties["w"]], []
    for nodes in (nodes for length in range(1, 5) for nodes in permutations(graph, length)):
        dated = (edges for edges in edge_choices(graph, nodes) if all(times[edge] for edge in edges))
        rising = [edges for edges in dated if all(times[a] < times[b] for a, b in pairwise(edges))]
        rising.sort(key=lambda edges: [(times[edge], edge) for edge in edges])
        expected += [(nodes, edges) for edges in (rising if parallel_edges else rising[:1])]
    answer = run("cycles", sample, max_length=4, direction=direction, time_property="w", parallel_edges=parallel_edges)
    assert sorted(found_cycles(answer)) == sorted(expected)


@given(
    sample=any_multigraphs(max_nodes=5, max_edges=18, weights=(None, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0)),
    direction=directions,
    parallel_edges=st.booleans(),
    window=st.tuples(st.integers(1, 2), st.integers(5, 6), st.sampled_from([0, 1, 2, 2.5, 3, 1e300])),
    as_time=st.sampled_from([float, int, lambda seconds: datetime(2024, 1, 1) + timedelta(seconds=seconds)]),
)
def test_a_window_and_a_duration_match_enumeration(tier, sample, direction, parallel_edges, window, as_time):
    graph, times, expected = walked(sample, direction), [None, *sample.edge_properties["w"]], []
    begin, end, duration = window
    for nodes in (nodes for length in range(1, 5) for nodes in permutations(graph, length)):
        dated = (edges for edges in edge_choices(graph, nodes) if all(begin <= (times[e] or 0) <= end for e in edges))
        rising = (edges for edges in dated if all(times[a] < times[b] for a, b in pairwise(edges)))
        quick = [edges for edges in rising if times[edges[-1]] - times[edges[0]] <= duration]
        quick.sort(key=lambda edges: [(times[edge], edge) for edge in edges], reverse=True)
        expected += [(nodes, edges) for edges in (quick if parallel_edges else {e[0]: e for e in quick}.values())]
    if any(times):
        sample = replace(sample, edge_properties={"w": [time and as_time(time) for time in times[1:]]})
        params = {
            "time_property": "w",
            "begin_time": as_time(begin),
            "end_time": as_time(end),
            "max_duration": duration,
        }
        answer = run("cycles", sample, max_length=4, direction=direction, parallel_edges=parallel_edges, **params)
        assert sorted(found_cycles(answer)) == sorted(expected)


def test_a_search_over_many_batches_and_one_through_chosen_nodes():
    sample = random_graph(150, 1_200)
    graph = nx.DiGraph(sample.edges)
    expected = sorted(canonical(graph, nodes) for nodes in nx.simple_cycles(graph, 5))
    assert sorted(list(nodes) for nodes, _ in found_cycles(run("cycles", sample, max_length=5))) == expected
    through = found_cycles(run("cycles", sample, max_length=5, ids=[3, 77]))
    assert sorted(list(nodes) for nodes, _ in through) == [nodes for nodes in expected if {3, 77} & set(nodes)]


def test_explosions_are_avoided():
    clique = Sample(30, list(combinations(range(30), 2)))
    assert run("cycles", clique, direction="both", min_length=12, max_length=12, limit=5).rows["length"].sum() == 60
    assert run("cycles", clique, max_length=30).rows.is_empty()
    assert run("cycles", clique, direction="both", min_length=31, max_length=2**62).rows.is_empty()


@pytest.mark.parametrize("shift", [1, -1])
def test_one_very_long_cycle(shift):
    nodes = np.arange(50_000)
    ring = Sample(len(nodes), np.column_stack((nodes, np.roll(nodes, shift))))
    assert run("cycles", ring, max_length=10**9).rows["length"].to_list() == [len(nodes)]


def test_the_file_holds_paths(tmp_path):
    assert file_lines(run("cycles", Sample(2, [(1, 0), (0, 1)]), max_length=2), tmp_path) == ["0--[2]--1--[1]--0"]


def test_bad_arguments_are_named():
    sample = Sample(2, [(0, 1)], {"note": ["x"], "at": [float("nan")]})
    with pytest.raises(ArgumentError, match="min_length"):
        run("cycles", sample, min_length=3, max_length=2)
    with pytest.raises(ArgumentError, match="neither a number nor a time"):
        run("cycles", sample, max_length=2, time_property="note")
    with pytest.raises(ArgumentError, match="time_property"):
        run("cycles", sample, max_length=2, max_duration=1)
    with pytest.raises(DataError, match="NaN on edge 1"):
        run("cycles", sample, max_length=2, time_property="at")


class MixedGraph:
    """The undirected edges 0 - 1 and 1 - 2, and then the directed ones 0 -> 1 and 2 -> 0."""

    def snapshot(self):
        graph = Sample(3, [(0, 1), (1, 2)], directed=False).snapshot()
        return graph.with_edges("default", np.array([0, 2]), np.array([1, 0]))


def test_an_undirected_edge_among_directed_ones_is_followed_either_way_but_only_once():
    found = found_cycles(run("cycles", MixedGraph(), max_length=3))
    assert sorted(found) == [((0, 1), (3, 1)), ((0, 1, 2), (3, 2, 4))]
