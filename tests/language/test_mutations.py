"""However a statement is mangled, it gives a result that can be shown, or a `uql.Error`."""

import io
import json
import random
import re

import pytest

import uql
from tests.language import golden

TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|`[^`]*`|\d+\.\d+|\w+|[<=>!&|~]+|\S""")
STATEMENTS = [TOKEN.findall(case.statement) for script in golden.SCRIPTS for case in golden.cases(script)]
VALUES = [
    *("null", "true", "0", "-1", "1.5", "1e308", "9223372036854775807", "18446744073709551615", '""', '"A"', '"*"'),
    *("[]", "[null]", "{}", '[1, "a"]', "[[1]]", "{k: 1}", "now()", "@*", "@depot", "@track.km", "this", "prev_e"),
    *("n", "p", "x", "e", "[n]", "n.code", "n.lines", "count(n)", "collect(x)", "1:2", "$missing", "$given"),
]
CLAUSES = [
    *("limit 0", "limit 1", "skip 1", "where false", "optional", "distinct", "group by n", "order by x desc"),
    *("with count(n) as c", "with dedup(n)", "uncollect [] as u", "uncollect [1, null] as u", "delete().nodes(n)"),
    *("call { return 1 as u }", "optional find().nodes([]) as u", "update().nodes(n).set({zone: zone + 1})"),
]
CLAUSE_STARTS = ("return", "with", "where", "uncollect", "group", "order", "call", "find", "update", "delete")


def mutated(rng):
    tokens, other = list(rng.choice(STATEMENTS)), rng.choice(STATEMENTS)
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randrange(len(tokens))
        values = [i for i, token in enumerate(tokens) if re.fullmatch(r'[\d"].*|[nxpe]|null', token)] or [at]
        starts = [i for i, token in enumerate(tokens) if token in CLAUSE_STARTS] or [at]
        match rng.randrange(10):
            case 0:
                tokens[at] = ""
            case 1:
                tokens[at] = rng.choice(other)
            case 2:
                tokens[rng.choice(starts) :] = other
            case 3 | 4:
                tokens.insert(rng.choice(starts), rng.choice(CLAUSES))
            case 5:
                tokens = rng.choice([["explain", *tokens], ["profile", *tokens], ["with 1 as o call {", *tokens, "}"]])
            case _:
                tokens[rng.choice(values)] = rng.choice(VALUES)
    return " ".join(tokens)


def show_every_way(result):
    written = io.BytesIO()
    result.write_json(written)
    assert json.loads(written.getvalue()) == result.to_dict()
    assert repr(result)
    for table in result.tables():
        assert len(table.to_polars()) == len(table)
        table.write_csv(io.BytesIO())


@pytest.mark.filterwarnings("ignore::uql.Warning")
@pytest.mark.parametrize("seed", range(20))
def test_only_uql_errors_come_out(seed):
    db, rng, succeeded = golden.rail_network(), random.Random(seed), 0
    for _ in range(100):
        statement = mutated(rng)
        try:
            result = db.execute(statement, {"given": [{"_id": "A"}, {}]})
        except uql.Error as error:
            assert error.line is not None, statement
        else:
            show_every_way(result)
            succeeded += 1
    assert succeeded > 5
