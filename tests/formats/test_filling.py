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
