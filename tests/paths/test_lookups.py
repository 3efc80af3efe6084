"""The short cut for look-ups by `_id` must answer exactly as the general way does."""

import pytest

import uql

QUERIES = [
    "find().nodes({_id == $id}) as n return n{*}, n.age, n._uuid",
    'find().nodes({_id == "Ada"}) as n return n.team',
    "n({_id == $id} as a).e(as e).n(as b) return a._id, e{*}, e._to, e.since, b.height",
    "n({_id == $id}).le({@follow}).n(as b) return b",
    "n({_id == $id}).re({@default}).n(as b) return b._id",
]
CHANGES = [
    "",
    'insert().into(@default).nodes({_id: "7"}) '
    'insert().into(@default).edges([{_from: "Ada", _to: "7"}, {_from: "7", _to: "7"}])',
    'delete().nodes({_id == "Ben"})',
    'update().nodes({_id == "Ada"}).set({age: null})',
]


@pytest.mark.parametrize("query", QUERIES)
def test_a_repeated_lookup_equals_a_first_one_after_each_change(query):
    db = uql.connect()
    db.load_demo()
    for change in CHANGES:
        db.execute(change)
        for node in ("Ada", "Ben", 7, "07", "nobody", None):
            general = db.execute(f"{query} limit 99", {"id": node}).to_dict()
            db.execute(query, {"id": node})
            assert db.execute(query, {"id": node}).to_dict() == general
    assert db._runner()._plans[query].lookup is not None


def test_integer_ids_are_looked_up_by_their_exact_spelling():
    db = uql.connect()
    db.execute("insert().into(@default).nodes([{_id: 7}, {_id: -3}])")
    found = [
        len(db.execute("find().nodes({_id == $id}) as n return n", {"id": id})["n"])
        for id in (7, "7", "07", "+7", -3, "٧")
    ]
    assert found == [1, 1, 0, 0, 1, 0]
