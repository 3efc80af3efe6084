"""`write_json` encodes whole columns. Python's encoding of `to_dict()` is the oracle."""

import io
import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uql

TEXTS = st.text(st.characters(codec="utf-8"), max_size=4)
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | TEXTS | st.just(datetime(2020, 1, 2, 3))
VALUES = st.recursive(
    SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", 'b"', "^.*$", ""]), inner),
    max_leaves=6,
)


def assert_written_as_its_dict(result):
    result.write_json(file := io.BytesIO())
    assert json.dumps(json.loads(file.getvalue())) == json.dumps(result.to_dict())


@settings(max_examples=200)
@given(st.lists(VALUES, max_size=5))
def test_any_values(values):
    assert_written_as_its_dict(uql.connect().execute("uncollect $all as x return x", {"all": values}))


@pytest.mark.parametrize(
    "query",
    [
        "find().nodes() as n return n, n{*} as whole, n{age} as some",
        "find().edges() as e return e{*}, collect(e)",
        "n().re()[:2].n() as p return p, p{*} as whole, p{age}{since} as some",
        "find().nodes() as n optional n(n).re(as e).n() as p return table(n{age}, e{*}, p{team}{weight})",
        'find().nodes() as n return [n, n.age, "x"], {who: n, when: [n.height]}',
        'algo(sssp).params({ids: "Ada", record_path: true}) as r return r{*}',
        'find().nodes({_id == "nobody"}) as n return n',
    ],
)
def test_nodes_edges_and_paths_of_several_schemas(query):
    db = uql.connect()
    db.load_demo()
    db.execute('insert().into(@default).nodes({_id: "Zoe"}); insert().into(@default).edges({_from: "Ada", _to: "Zoe"})')
    assert_written_as_its_dict(db.execute(query))
