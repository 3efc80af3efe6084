import inspect
import json

import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uql

BUILT_IN = uql.connect().algorithms()
NEEDS_NODES = "is not in the graph|only 0 nodes"


@pytest.fixture
def db(tmp_path):
    with uql.connect(output_dir=tmp_path) as connection:
        connection.load_demo()
        yield connection


def test_two_aliases_give_results_and_statistics(db):
    whole = db.execute("algo(degree).params() as a1, a2 return a1, a2").to_dict()
    assert (len(whole["a1"]), whole["a1"][0]) == (12, {"_uuid": 1, "_id": "Ada", "degree": 5})
    assert whole["a2"] == [{"total_degree": 36, "average_degree": 3.0}]
    parts = db.execute("algo(degree).params() as a1, a2 return a1._uuid, a1.degree, a2.total_degree, a2.average_degree")
    assert parts.to_dict() == {
        "a1._uuid": list(range(1, 13)),
        "a1.degree": [5, 3, 3, 3, 3, 5, 3, 2, 3, 2, 3, 1],
        "a2.total_degree": [36],
        "a2.average_degree": [3.0],
    }


def test_stats_and_stream(db):
    stats = db.execute("algo(degree).params().stats() as sta return sta.total_degree, sta.average_degree")
    assert stats.to_dict() == {"sta.total_degree": [36], "sta.average_degree": [3.0]}
    close = db.execute("algo(closeness_centrality).params().stream() as cc where cc.centrality > 0.5 return cc._uuid")
    expected = nx.closeness_centrality(db.to_networkx().to_undirected())
    assert close["cc._uuid"].to_list() == [node["_uuid"] for node in db.nodes() if expected[node["_id"]] > 0.5] != []


def test_each_write_leaves_a_task_row(db):
    (row,) = db.execute("algo(degree).params({limit: 1}).write()")["_task"]
    assert row.keys() >= {"id", "name", "params", "start", "engineTime", "totalTime", "result", "status"}
    assert (row["id"], row["name"], row["params"], row["status"]) == (1, "degree", {"limit": 1}, "done")
    assert row["result"] == {"total_degree": 36, "average_degree": 3.0}
    with pytest.raises(uql.UnknownNameError):
        db.execute('algo(degree).params({ids: "Zed"}).write()')
    first, second = db.execute("show().task()")["_task"]
    assert first == row
    assert (second["status"], "Zed" in second["result"]["error"]) == ("failed", True)


def test_show_lists_every_algorithm(db):
    rows = db.execute("show().algo()")["_algoList"].to_list()
    assert [row["name"].lower() for row in rows] == BUILT_IN
    assert all(list(row) == ["name", "param", "detail"] and row["detail"] and "limit" in row["param"] for row in rows)


def shape_of(db, name):
    algorithm = db.describe(name)
    (values,) = db.execute(f"return {algorithm.example or '{}'} as given")["given"]
    return algorithm.call([algorithm.argument(*pair) for pair in values.items()]).shape


def run_in_every_way(db, name, folder):
    shape, call = shape_of(db, name), f"algo({name}).params({db.describe(name).example})"
    assert not list(shape.faults())
    table = db.execute(db.example(name))["r"]
    assert table.to_polars().columns == shape.shown_columns
    assert db.execute(f"{call}.stream() as r return r")["r"].to_list() == table.to_list()
    assert db.execute(f"{call}.write()")["_task"][0]["result"] == table.stats
    if shape.stats:
        assert db.execute(f"{call}.stats() as s return s")["s"].to_list() == [table.stats]
        second = db.execute(f"{call} as r, s return r, s")["s"]
        assert list(second.to_polars().columns) == (
            shape.table(shape.second).shown_columns if shape.second else list(shape.stats)
        )
    for key, file in shape.files.items():
        for target in ('"f.csv"', '"headed.csv", header: true', '"f.parquet"', '"f.jsonl"'):
            db.execute(f"{call}.write({{file: {{{key}: {target}}}}})")
        plain, headed, lines = ((folder / each).read_text().splitlines() for each in ("f.csv", "headed.csv", "f.jsonl"))
        frame, skipped = pl.read_parquet(folder / "f.parquet"), int(file.heading is not None)
        assert headed[:skipped] + headed[skipped + 1 :] == plain
        assert frame.to_dicts() == [json.loads(line) for line in lines]
        assert len(frame) == len(plain) - skipped
    for key, writes in shape.writebacks.items():
        db.execute(f'{call}.write({{db: {{{key}: "new_{key}"}}}})')
        for write in writes:
            elements, identity = (
                (db.nodes(), "_uuid") if shape.table(write.table).per == "node" else (db.edges(), "edge")
            )
            stored = dict(zip(elements["_uuid"], elements[write.name.format(f"new_{key}")], strict=True))
            for row in table if write.table is None and write.column else ():
                expected = row[write.column]
                assert stored[row[identity]] in (str(expected), pytest.approx(expected))
    return table


@pytest.mark.parametrize("name", BUILT_IN)
def test_an_example_runs_in_every_way(db, tmp_path, name):
    assert len(run_in_every_way(db, name, tmp_path))


@pytest.mark.parametrize("name", BUILT_IN)
def test_an_example_runs_on_an_empty_graph_unless_it_needs_nodes(db, tmp_path, name):
    db.execute('truncate().graph("default")')
    if '"Ada"' in db.describe(name).example or name == "k_means":
        with pytest.raises(uql.Error, match=NEEDS_NODES):
            db.execute(db.example(name))
    else:
        assert len(run_in_every_way(db, name, tmp_path)) <= 1


@given(
    uuids=st.permutations(range(1, 9)),
    ends=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(0, 3)), min_size=1, max_size=20),
    hidden=st.sets(st.integers(0, 7), max_size=3),
    deleted=st.sets(st.integers(0, 7), max_size=2),
)
def test_filters_choose_a_subgraph_whatever_was_deleted_and_however_uuids_run(uuids, ends, hidden, deleted):
    db = uql.connect()
    db.execute(
        """create().node_property(@default, "shown", bool).edge_property(@default, "w", int64);
        insert().into(@default).nodes($nodes); insert().into(@default).edges($edges);
        delete().nodes({_id in $deleted})""",
        {
            "nodes": [{"_id": f"n{n}", "_uuid": uuid, "shown": n not in hidden} for n, uuid in enumerate(uuids)],
            "edges": [{"_from": f"n{a}", "_to": f"n{b}", "w": w} for a, b, w in ends],
            "deleted": [f"n{node}" for node in deleted],
        },
    )
    kept = sorted(set(range(8)) - hidden - deleted, key=uuids.__getitem__)
    edges = [(b, w) for a, b, w in ends if w > 1 and a in kept and b in kept]
    expected = [{"_uuid": uuids[n], "_id": f"n{n}", "degree": sum(w for b, w in edges if b == n)} for n in kept]
    call = 'algo(degree).params({direction: "in", weight: "w"}).node_filter({shown == true}).edge_filter({w > 1})'
    assert db.execute(f"{call} as r return r")["r"].to_list() == expected
    db.execute(f'{call}.write({{db: {{property: "d"}}}})')
    written = {node["_id"]: node["d"] for node in db.nodes() if node["d"] is not None}
    assert written == {row["_id"]: row["degree"] for row in expected}


@pytest.mark.parametrize("given_as", ["ids: n", "ids: n._id", "ids: [n]", "uuids: n", "uuids: n._uuid"])
def test_parameters_read_aliases(db, given_as):
    rows = db.execute(
        f"find().nodes({{age < 25}}) as n algo(degree).params({{{given_as}}}) as r return n._id, r.degree"
    )
    assert rows.to_dict() == {"n._id": ["Dee", "Jun"], "r.degree": [3, 2]}


def test_rows_that_only_pick_scores_share_one_run(db):
    runs = []

    @uql.algorithm(uql.Shape({"score": int}))
    def numbered(graph: uql.GraphView, *, times: int = 1):
        runs.append(times)
        return {"score": [times * node for node in range(graph.node_count)]}

    db.install_algorithm(numbered)
    query = "uncollect $who as who, [1, 2, 3, 4] as k algo(numbered).params({ids: who%s}) as r return k, r.score"
    who = {"who": ["Cy", None, ["Ben", "Dee"], []]}
    assert (db.execute(query % "", who).to_dict(), runs) == ({"k": [1, 3, 3], "r.score": [2, 1, 3]}, [1])
    assert db.execute(query % ", times: k", who).to_dict()["r.score"] == [2, 3, 9]
    with pytest.raises(uql.UnknownNameError, match="Nobody"):
        db.execute(query % "", {"who": ["Cy", "Nobody"]})


def test_filters_read_aliases(db):
    script = 'uncollect ["red", "blue"] as t algo(degree).node_filter({team == t}).stats() as s return s.total_degree'
    assert db.execute(script).to_dict() == {"s.total_degree": [12, 8]}


def test_a_null_alias_names_no_node_rather_than_all(db):
    script = "optional find().nodes({age > 500}) as n algo(degree).params({ids: n}) as r return r"
    assert db.execute(script).to_dict() == {"r": []}


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("algo(^degre).params()", 'Did you mean "degree"'),
        ('algo(degree).params({^directon: "in"})', 'Did you mean "direction"'),
        ('algo(degree).params({direction: ^"inn"})', 'Did you mean "in"'),
        ("algo(degree).params({direction: ^out})", 'Text needs quotes: "out"'),
        ('algo(degree).params({weight: ^"wieght"})', 'Did you mean "weight"'),
        ('algo(degree).params({limit: 1, ids: ^"Zed"}).write()', "is not in the graph"),
        ('algo(degree).params({ids: ^"Jun"}).node_filter({age > 30})', "left out by the node filter"),
        ("algo(degree).params().node_filter({^agee > 3})", 'Did you mean "age"'),
        ("algo(degree).params() as r return r.^degre", 'Did you mean "degree"'),
        ("algo(degree).params() as rows return ^row", 'Did you mean "rows"'),
        ("algo(degree).params().^straem() as r", 'Did you mean "stream"'),
        ("algo(subgraph).params({ids: []}) as r, ^s return r", "no statistics"),
        ("algo(degree).params().stream() as r, ^s return r", "nothing for the alias"),
        ('algo(degree).params().write({file: {^filname: "f"}})', 'Did you mean "filename"'),
        ('algo(degree).params().write({file: ^"f"})', '"file" takes an object'),
        ('algo(degree).params().write({file: {filename: "f"}, ^db: {property: "p"}})', "not both"),
        ('algo(degree).params().write({db: {^property: "_id"}})', "protected"),
        ('algo(graph_summary).params().write({^db: {property: "p"}})', "nothing to write to a property"),
        ("find().nodes() as n algo(page_rank).params({ids: n}) as r return r.^rnak", 'Did you mean "rank"'),
        ("find().nodes() as n algo(page_rank).params({ids: n, damping: ^7}) as r return r", "< 1"),
        ("find().nodes() as n algo(page_rank).params({damping: ^n.age}) as r return r", "< 1"),
        ("find().edges() as e algo(degree).params({ids: ^e}) as r return r", "cannot be an edge"),
    ],
)
def test_an_error_points_at_its_cause(db, marked, message):
    with pytest.raises(uql.Error, match=message) as raised:
        db.execute(marked.replace("^", ""))
    assert (raised.value.line, raised.value.column) == (1, marked.index("^") + 1)
    assert "^" in str(raised.value)


def test_python_calls_give_the_table_of_the_statement(db):
    table = db.algo.degree(
        direction="in", weight="weight", node_filter="age > $least // a note", parameters={"least": 20}
    )
    statement = 'algo(degree).params({direction: "in", weight: "weight"}).node_filter({age > 20}) as r return r'
    assert table.to_list() == db.execute(statement)["r"].to_list()
    assert (table.direction, table.weight, table.stats["total_degree"]) == ("in", "weight", 42)
    assert (table.get("Ada"), table.get("Jun")) == (11, None)
    assert (table.top_k(2)["_id"], table.bottom_k(1)["_id"]) == (["Ada", "Fay"], ["Lou"])
    assert ("Ada" in table, "Jun" in table, table[0] in table) == (True, False, True)
    for rows in (slice(1, 3), slice(-2, None), slice(None, None, -2), slice(5, 2), slice(99)):
        assert table[rows].to_list() == table.to_list()[rows]
    assert table.sorted()["degree"] == sorted(table["degree"], reverse=True)
    assert table.to_pandas().to_dict("records") == table.to_arrow().to_pylist() == table.to_list()
    assert db.algo.connected_component(cc_type=2).groups()[9] == ["Ivo", "Jun", "Kim"]
    assert inspect.signature(db.algo.page_rank).parameters["damping"].default == 0.85


def test_python_calls_refuse_what_they_cannot_mean(db):
    with pytest.raises(AttributeError, match='Did you mean "page_rank"'):
        db.algo.pagerank()
    with pytest.raises(uql.ArgumentError, match="by name"):
        db.algo.degree("in")
    with pytest.raises(uql.ArgumentError, match="is text"):
        db.describe(3)
    for separator in (";", ""):
        with pytest.raises(uql.Error):
            db.algo.degree(node_filter=f"true}}) as r delete().nodes(){separator} algo(degree).node_filter({{true")
    assert db.node_count == 12
