"""A load of nodes keeps what its placeholders already hold."""

import pytest

import uql

VALUES = "find().nodes() as n return table(n._id, n.@, n.degree, n.tags) as row order by n._id"


@pytest.fixture
def scored():
    db = uql.connect()
    db.load_edges([("A", "B"), ("B", "C")])
    db.execute("""algo(degree).params().write({db: {property: "degree"}});
        create().node_property(@default, "tags", "string[]");
        update().nodes({_id == "B"}).set({tags: ["hub"]})""")
    return db


def rows(db):
    return [tuple(row.values()) for row in db.execute(VALUES).to_dict()["row"]]


@pytest.mark.parametrize("schema", ["user", "default"])
def test_values_move_with_their_nodes(scored, schema):
    scored.load_nodes({"id": ["D", "B", "A"], "age": [1, 2, 3]}, schema)
    assert rows(scored) == [
        ("A", schema, 1, None),
        ("B", schema, 2, ["hub"]),
        ("C", "default", 1, None),
        ("D", schema, None, None),
    ]


def test_values_follow_each_row_to_its_label(scored):
    scored.load_nodes({"id": ["A", "B"], "_schema": ["shop", "user"]})
    assert rows(scored) == [("A", "shop", 1, None), ("B", "user", 2, ["hub"]), ("C", "default", 1, None)]
    assert scored.schema()["node"]["shop"] == {"degree": "double"}


@pytest.mark.parametrize("schema", ["user", "default"])
def test_a_given_value_wins_with_a_warning_and_an_empty_cell_does_not(scored, schema):
    with pytest.warns(uql.Warning, match='"degree" replaced the value that 1 node already had'):
        scored.load_nodes({"id": ["A", "B", "C"], "degree": [7, None, 1]}, schema)
    assert [row[2] for row in rows(scored)] == [7, 2, 1]


def test_a_value_takes_the_type_of_its_new_schema_or_stops_the_load(scored):
    scored.execute("""create().node_schema("user").node_property(@user, "degree", int32)
        .node_schema("shop").node_property(@shop, "degree", bool)""")
    before = rows(scored)
    with pytest.raises(uql.DataError, match=r'"2.0" in "degree".*@shop'):
        scored.load_nodes({"id": ["B"]}, "shop")
    assert rows(scored) == before
    scored.load_nodes({"id": ["B"]}, "user")
    assert scored.schema()["node"]["user"]["degree"] == "int32" and scored.nodes("user")["degree"] == [2]


@pytest.fixture
def people():
    db = uql.connect()
    db.load_nodes({"id": ["A", "B"], "age": [1, 2]}, "user")
    db.load_nodes({"id": ["S"], "age": ["old"]}, "shop")
    db.load_edges([("A", "P")])
    return db


def everyone(db):
    return {node.pop("_id"): tuple(node.values()) for node in db.execute("find().nodes() as n return n{*}")["n"]}


def test_upsert_writes_a_frame_to_nodes_of_any_schema(people):
    report = people.load_nodes({"id": ["N", "P", "S", "A"], "score": [4, 3, 2, 1]}, upsert=True)
    assert (report.nodes, report.filled, report.updated) == (1, 1, 2)
    people.load_nodes({"id": ["A", "B"], "age": [None, 7]}, upsert=True)
    people.load_nodes({"id": ["P"], "age": [9]}, "user")
    assert everyone(people) == {
        "A": (1, "user", 1, 1),
        "B": (2, "user", 7, None),
        "S": (3, "shop", "old", 2),
        "P": (4, "user", 9, 3),
        "N": (5, "default", 4),
    }


def test_upsert_takes_the_frame_that_an_algorithm_gave(people):
    people.load_nodes(people.algo.degree().to_pandas(), upsert=True)
    assert people.nodes()["degree"] == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("frame", "schema", "cause"),
    [
        ({"id": ["A", "S"], "age": [5, 6]}, "user", '"S" is in @shop'),
        ({"id": ["A", "B"], "_uuid": [2, 1]}, "default", "with the _uuid 1"),
        ({"id": ["A"], "age": ["young"]}, "default", '"age" cannot take "young"'),
        ({"id": ["A", "A"]}, "default", "given before"),
    ],
)
def test_upsert_refuses_what_does_not_fit(people, frame, schema, cause):
    before = everyone(people)
    with pytest.raises(uql.DataError, match=cause):
        people.load_nodes(frame, schema, upsert=True)
    assert everyone(people) == before


def test_edge_rows_of_an_algorithm_load_by_their_ids(people):
    other = uql.connect()
    other.load_edges(people.algo.bridges())
    assert (other.edges()["_from"], other.edges()["_to"]) == (["A"], ["P"])
