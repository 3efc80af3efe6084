"""An equality between two streams is a hash join, which must give what the product and a filter would."""

import random
from datetime import datetime

import numpy as np
import pytest

import uql

POOLS = [
    [1, 2, 3, 2**53 + 1],
    [1.0, 2.5, 0.0, -0.0, 2.0**53],
    [0, 2**64 - 1],
    [1, 2.0, 2.5],
    ["a", "b", ""],
    ["2024-01-31", "2024/1/31"],
    [datetime(2024, 1, 31)],
    [True, False],
    [[1], [1.0], [], [None]],
    [1, "a"],
    [],
]


def outcome(db, query, parameters):
    try:
        return db.execute(query, parameters).to_dict()
    except uql.Error:
        return "refused"


@pytest.mark.parametrize(
    "query",
    [
        "uncollect $xs as x uncollect $ys as y where {} return x, y",
        "uncollect $ys as y uncollect $xs as x where {} return x, y",
        "uncollect [0, 2] as k call {{ with k uncollect $xs as x uncollect $ys[k:] as y where {} return x, y }} "
        "return k, x, y",
    ],
)
def test_a_join_gives_the_rows_of_the_product(query):
    db, rng = uql.connect(), random.Random(1)
    assert outcome(db, query.format("x == y"), {"xs": [1, 2], "ys": [2, 3]})["x"] == [2]
    for left in POOLS:
        for right in POOLS:
            given = {"xs": rng.choices([None, *left], k=5), "ys": rng.choices([None, *right], k=5)}
            expected = outcome(db, query.format("!(x != y)"), given)
            assert outcome(db, query.format("x == y"), given) == expected, given


def test_a_key_may_be_guarded():
    query = "uncollect [0, 2, 4] as x uncollect [1, 2, 3] as y where x != 0 && 4 / x == y return x, y"
    assert uql.connect().execute(query).to_dict() == {"x": [2, 4], "y": [2, 1]}


def test_three_algorithms_join_without_their_product():
    db, nodes = uql.connect(), np.arange(100_000)
    db.load_edges({"src": nodes, "dst": np.roll(nodes, 1)})
    query = """algo(degree).params() as a algo(degree).params({direction: "in"}) as b algo(degree).params() as c
        where a._uuid == b._uuid && c._id == b._id return sum(a.degree + b.degree + c.degree) as total"""
    assert sum("join of" in row["step"] for row in db.execute(f"explain {query}")["_explain"]) == 2
    assert db.execute(query).to_dict() == {"total": [500_000]}
