import sys
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uql
from tests.pictures.support import Drawn, connected, drawn_task, pairs
from uql_engine.pictures.extracts import MOST_LINES, TOP_NODES

WITHOUT_PICTURE = {"bipartite", "conductance", "fastrp", "graph_summary", "hyperanf", "modularity", "node2vec"}
WITHOUT_PICTURE |= {"schema_overview"}

COUNTING_PLUGIN = '''
from uql import ROW, GraphView, Output, Shape, algorithm

@algorithm(Shape({"score": float}))
def once(graph: GraphView) -> Output:
    """Rows that can be read only once."""
    return Output(iter([{ROW: [0, 1], "score": [1.0, float("nan")]}, {ROW: [2, 3], "score": [float("inf"), -2.0]}]))
'''


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=30), st.sampled_from([2, 3]))
def test_a_small_graph_is_drawn_whole_with_size_by_score(edges, dimensions):
    drawn = drawn_task(connected(edges), "degree", look=f"{{dimensions: {dimensions}}}")
    degrees = {str(node): degree for node, degree in nx.MultiGraph(edges).degree}
    assert {name: int(facts["degree"]) for name, facts in drawn.facts.items()} == degrees
    assert drawn.lines == pairs(edges) and not drawn.note
    assert all(len(place) == dimensions and max(map(abs, place)) <= 1 for place in drawn.places.values())
    assert all((drawn.sizes[a] > drawn.sizes[b]) == (degrees[a] > degrees[b]) for a in degrees for b in degrees)


@pytest.mark.parametrize("params", ["", "{mode: 2}"])
def test_communities_have_a_colour_and_a_place_each(params):
    drawn = drawn_task(connected(nx.ring_of_cliques(4, 6).edges), "louvain", params)
    cliques = [{str(node) for node in range(start, start + 6)} for start in range(0, 24, 6)]
    assert sorted(drawn.legend.values(), key=lambda names: min(map(int, names))) == cliques
    assert all(entry.endswith("(6 nodes)") for entry in drawn.legend)
    centres = np.array([np.mean([drawn.places[name] for name in clique], axis=0) for clique in cliques])
    assert all(np.linalg.norm(centres - at, axis=1).argmin() == int(name) // 6 for name, at in drawn.places.items())


def test_the_layout_follows_the_seed_and_not_the_threads():
    db = connected(nx.random_regular_graph(3, 600, seed=1).edges)
    db.threads = 1
    first = drawn_task(db, "degree").places
    db.threads = 3
    assert drawn_task(db, "degree").places == first != drawn_task(db, "degree", look="{seed: 1}").places


def test_a_triangle_is_drawn_with_nearly_equal_sides(tier):
    places = np.array(list(drawn_task(connected([(0, 1), (1, 2), (2, 0)]), "degree").places.values()))
    sides = np.linalg.norm(places - np.roll(places, 1, axis=0), axis=1)
    assert sides.min() > 0.8 * sides.max() > 1


def test_a_large_graph_shows_its_top_nodes_and_says_so():
    graph = nx.barabasi_albert_graph(6000, 2, seed=1)
    db = connected(graph.edges)
    drawn = drawn_task(db, "degree")
    assert drawn.names == set(db.algo.degree().top_k(TOP_NODES)["_id"])
    assert drawn.lines == pairs(graph.subgraph(map(int, drawn.names)).edges)
    assert drawn.note == "Showing the 2,000 nodes with the highest degree, of 6,000."


def test_a_large_graph_shows_its_communities_and_says_so():
    edges = nx.ring_of_cliques(1250, 4).edges
    db = connected(edges)
    drawn, groups = drawn_task(db, "louvain"), db.algo.louvain().groups()
    dot_of = {int(name): f"community_id {group}" for group, names in groups.items() for name in names}
    assert {dot: int(facts["nodes"]) for dot, facts in drawn.facts.items()} == Counter(dot_of.values())
    assert drawn.lines == pairs((dot_of[start], dot_of[end]) for start, end in edges)
    assert "5,000 nodes are too many to show" in drawn.note


def test_of_too_many_edges_a_sample_leaves_no_node_out():
    edges = [*nx.complete_graph(220).edges, *((node, node + 220) for node in range(220))]
    drawn = drawn_task(connected(edges), "degree")
    assert drawn.lines < pairs(edges) and len(drawn.lines) <= MOST_LINES
    assert frozenset().union(*drawn.lines) == drawn.names
    assert "a sample of the 24,310 edges" in drawn.note


def test_edges_and_paths_are_drawn_as_they_were_found():
    db = connected([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (0, 5), (5, 1)])
    assert drawn_task(db, "bridges").lines == pairs([(2, 3), (3, 4)])
    assert drawn_task(db, "shortest_path", '{ids: "0", ids2: "4"}').lines == pairs([(0, 2), (2, 3), (3, 4)])
    rest = 'algo(sssp).params({ids: "4", record_path: true}).node_filter({_id nin ["0", "5"]}).write()'
    db.execute(f"{rest}; algo_dv(sssp).id(3)")
    assert Drawn(Path("sssp_3.html").read_text("utf-8")).lines == pairs([(4, 3), (3, 2), (2, 1)])


@pytest.mark.filterwarnings("ignore::uql.Warning")
@pytest.mark.parametrize("name", uql.connect().algorithms())
def test_every_algorithm_has_a_picture_or_says_why_not(db, name, monkeypatch):
    monkeypatch.setattr("plotly.offline.get_plotlyjs", str)
    params, table = db.describe(name).example, db.execute(db.example(name))["r"]
    if name.lower() in WITHOUT_PICTURE:
        for draw in (lambda: drawn_task(db, name, params), table.plot):
            with pytest.raises(uql.Error, match="A picture needs"):
                draw()
        return
    of_task, of_table = drawn_task(db, name, params), Drawn(table.plot().html)
    assert set() < of_task.names <= set(db.nodes()["_id"])
    assert (of_task.facts, of_task.lines) == (of_table.facts, of_table.lines)


def test_rows_that_were_written_are_not_read_again(db):
    Path("plugin.py").write_text(COUNTING_PLUGIN)
    db.install_algorithm("plugin.py")
    drawn = drawn_task(db, "once", write='{file: {filename: "scores.csv"}}')
    assert [drawn.facts[name]["score"] for name in db.nodes()["_id"][:4]] == ["1", "null", "inf", "-2"]


def test_a_task_keeps_its_picture_through_changes_and_reopening_until_it_is_cleared():
    with connected([(0, 1), (1, 2)], "g.uqldb") as db:
        db.execute("exec task algo(degree).params().write()")
        db.wait()
        db.execute("delete().nodes()")
        db.backup("copy.uqldb")
    for path in ("g.uqldb", "copy.uqldb"):
        with uql.connect(path) as db:
            db.execute('algo_dv(degree).params({filename: "d.html"}).id($task)', {"task": 1})
            assert Drawn(Path("d.html").read_text("utf-8")).lines == pairs([(0, 1), (1, 2)])
            db.execute("clear().task(1)")
            assert not db._session.database.scenes
            with pytest.raises(uql.UnknownNameError, match="There is no task 1"):
                db.execute("algo_dv(degree).id(1)")


def test_a_reader_draws_its_own_tasks():
    connected([(0, 1)], "g.uqldb").close()
    with uql.connect("g.uqldb", read_only=True) as db:
        assert drawn_task(db, "degree").names == {"0", "1"}


def test_an_empty_result_gives_a_page_that_says_so():
    for name in ("degree", "louvain", "bridges"):
        assert drawn_task(uql.connect(), name).note == "The result has no nodes."


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("algo_dv(degree)", r"needs \.id\(\)"),
        ("algo_dv().id(1)", "needs an argument"),
        ("algo_dv(louvain).id(1)", "Task 1 ran degree, not louvain"),
        ('algo_dv(degree).id("1")', "number of a task"),
        ("algo_dv(degree).id(1) as p return p", "statement of its own"),
        ("algo_dv(degree).params(3).id(1)", "Write params"),
        ("algo_dv(degree).params({dimension: 2}).id(1)", 'Did you mean "dimensions"'),
        ("algo_dv(degree).params({dimensions: 4}).id(1)", "2 or 3"),
        ("algo_dv(degree).params({limit: 0}).id(1)", "1 or more"),
        ("algo_dv(degree).params({seed: -1}).id(1)", "0 or more"),
        ("algo_dv(degree).params({filename: 1}).id(1)", "name in quotes"),
        ('algo_dv(degree).params({filename: "data.csv"}).id(1)', "ends in .html"),
        ('algo_dv(degree).params({filename: "../up.html"}).id(1)', "outside the output directory"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(db, folder, statement, message):
    db.execute("algo(degree).params().write()")
    with pytest.raises(uql.Error, match=message):
        db.execute(statement)
    assert not list(folder.iterdir())


def test_a_failed_task_has_no_picture(db):
    with pytest.raises(uql.Error):
        db.execute('algo(degree).params().write({file: {filename: "../up.csv"}})')
    with pytest.raises(uql.DataError, match='its status is "failed"'):
        db.execute("algo_dv(degree).id(1)")


def test_without_plotly_the_error_says_what_to_install(db, monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly.offline", None)
    with pytest.raises(uql.Error, match=r"uql-graph\[viz\]"):
        drawn_task(db, "degree")
