"""Each operator and function agrees with the plain-Python model, on constants and on columns of any make."""

import math
import random
import re
from datetime import datetime
from itertools import count

import pytest

import uql
from tests.language import model

ROUNDS = 8

SMALL = [0, 1, -1, 2, 3, -2, 7, -5]
EXTREME = [2**63 - 1, -(2**63), 2**53 + 1, 2**31, -(2**32), 1, -1]
UNSIGNED = [2**64 - 1, 2**63, 2, 0]
DOUBLES = [0.0, -0.0, 0.5, -2.5, 2.0, 1.005, 1e308, -1e-300, 2.0**53, 2.0**63, 1234.5678]
TEXTS = ["", "a", "ab", "a.b.", " é\t", "大輔", "ß", "e\u0301x", "$1", ".", "12", " -3.7 ", "1e3", "9007199254740993"]
TIMES = [datetime(2024, 1, 31), datetime(1969, 12, 31, 23, 59, 58, 500000), datetime.min, datetime.max]
TIME_TEXTS = ["2024-01-31", "2020-02-29 12:30:00", "1960-05-05 01:02:03.250000"]
BOOLEANS = [True, False]
LISTS = [
    [[], [1], [1, 2], [2, 1, 2, None], [None], [0, 7]],
    [[], ["a"], ["a", "ab", "a"], ["", None]],
    [[0.5, 2.0], [2.0], [-0.0, 1e308]],
    [[1, "a"], [2.0, 1, True], [None, [1], {"k": 1}], [2**53 + 1, 2.0**53]],
    [[[1], []], [[1, None], None], [[]], [[1], [1]]],
    [[2**64 - 1, 1], [2, 3]],
    [[True], [False, True]],
    [[{"k": 1}], [{"k": None}, None], [{}, {"j": "a"}]],
    [TIMES[:2], TIMES[:1], []],
    [[], [None]],
]
OBJECTS = [[{"k": 1}, {"k": 2}, {"k": None}], [{}, {"k": "a", "j": [1]}, {"j": 1}, {"k": 1.0}], [{"k": {"k": [1]}}]]
NUMBERS = [SMALL, SMALL, EXTREME, UNSIGNED, DOUBLES, DOUBLES]
POOLS = {
    "NUMBER": NUMBERS,
    "INDEX": [SMALL, SMALL, SMALL, EXTREME, UNSIGNED, [2.0, 0.0, 1.5]],
    "TEXT": [TEXTS],
    "TIME": [TIMES, TIME_TEXTS],
    "UNIT": [["day"], ["year", "month", "day", "hour", "minute", "second"]],
    "TRUTH": [BOOLEANS, BOOLEANS, SMALL],
    "LIST": LISTS,
    "OBJECT": OBJECTS,
}
FAMILIES = [NUMBERS, NUMBERS, [TEXTS], POOLS["TIME"], [BOOLEANS], LISTS, OBJECTS]
EVERY_POOL = [pool for family in FAMILIES for pool in family]
PLACEHOLDER = re.compile("|".join([*POOLS, "SAME", "ANY"]))


def column(rng, pools, size):
    """Mostly one kind, as properties are; sometimes with nulls, several kinds, or the wrong ones."""
    pool = rng.choice(pools)
    pool = rng.choice([pool, pool, pool, pool + rng.choice(pools), pool + rng.choice(EVERY_POOL)])
    share_of_nulls = rng.choice([0, 0, 0.3, 0.3, 0.8])
    return [None if rng.random() < share_of_nulls else rng.choice(pool) for _ in range(size)]


def same(found, expected):
    if type(found) is not type(expected):
        return False
    if type(found) is dict:
        return found.keys() == expected.keys() and all(same(found[key], expected[key]) for key in found)
    if type(found) is list:
        return len(found) == len(expected) and all(map(same, found, expected))
    return math.isclose(found, expected, rel_tol=1e-12) if type(found) is float else found == expected


def outcomes(function, rows):
    """Split the rows into those that the model accepts, with their values, and those that it refuses."""
    accepted, values, refused = [], [], []
    for row in rows:
        try:
            values.append(model.shown(function(*row)))
            accepted.append(row)
        except model.REFUSALS:
            refused.append(row)
    return accepted, values, refused


def evaluate(db, form, rows, kept, constants):
    """Rows that are not `kept` are filtered out, so their kinds stay in the columns without their values."""
    places = count()
    expression = PLACEHOLDER.sub(lambda _: f"$c{i}" if (i := next(places)) in constants else f"c{i}", form)
    columns = {f"all{index}": list(values) for index, values in enumerate(zip(*rows, strict=True))}
    lists = ", ".join(f"$all{index} as c{index}" for index in range(len(columns)))
    parameters = {f"c{index}": rows[0][index] for index in constants} | columns
    parameters["kept"] = [any(row is other for other in kept) for row in rows]
    query = f"uncollect {lists}, $kept as kept where kept with kept, {expression} as v return v"
    result = db.execute(query, parameters)
    assert len(result.to_polars()) == len(result["v"].text_frame()) == len(kept)
    return result.to_dict()["v"]


@pytest.mark.parametrize("form", model.OPERATIONS)
def test_operation_agrees_with_the_model(form):
    db, rng = uql.connect(), random.Random(form)
    for _ in range(ROUNDS):
        pools = POOLS | {"SAME": rng.choice(FAMILIES), "ANY": rng.choice([EVERY_POOL, *FAMILIES])}
        size = rng.choice([1, 2, 6, 12])
        columns = [column(rng, pools[name], size) for name in PLACEHOLDER.findall(form)]
        constants = {index for index in range(len(columns)) if rng.random() < 0.3}
        columns = [values[:1] * size if index in constants else values for index, values in enumerate(columns)]
        rows = [list(row) for row in zip(*columns, strict=True)]
        accepted, expected, refused = outcomes(model.OPERATIONS[form], rows)
        found = evaluate(db, form, rows, accepted, constants)
        assert same(found, expected), (accepted, constants, found, expected)
        assert evaluate(db, form, rows, [], constants) == []
        if refused:
            with pytest.raises(uql.Error):
                evaluate(db, form, rows, [*accepted, refused[0]], constants)


def extreme(pick):
    def run(values):
        best = None
        for value in values:
            model.need(type(value) not in (list, dict))
            best = value if best is None or model.ordering(pick)(value, best) else best
        return best

    return run


def total(values):
    return model.checked(sum(map(model.number, values)))


AGGREGATES = {
    "count(x)": len,
    "count(distinct x)": lambda values: len(model.distinct(values)),
    "collect(x)": list,
    "collect(dedup(x))": model.distinct,
    "min(x)": extreme(lambda value, best: value < best),
    "max(x)": extreme(lambda value, best: value > best),
    "sum(x)": total,
    "avg(x)": lambda values: sum(map(model.number, values)) / len(values) if values else None,
}


@pytest.mark.parametrize("form", AGGREGATES)
@pytest.mark.parametrize(
    "query",
    [
        "uncollect $groups as xs, $keys as k uncollect xs as x group by k return {} as v order by k",
        "uncollect $groups as xs call {{ uncollect xs as x return {} as v }} return v",
    ],
    ids=["group by", "call"],
)
def test_aggregate_agrees_with_the_model(form, query):
    db, rng = uql.connect(), random.Random(form)
    numbers = [[SMALL, [2**62, -(2**53) - 1]], [SMALL, [0.5, 2.0, -0.25]]]
    for _ in range(3 * ROUNDS):
        others = rng.choice([[], [TEXTS], [TIMES], [BOOLEANS], LISTS, OBJECTS])
        pools = rng.choice([rng.choice(numbers) + others, others or [TEXTS, TIMES]])
        groups = [rng.choices([None, *rng.choice(pools)], k=rng.randint(1, 5)) for _ in range(rng.randint(1, 4))]
        accepted, expected, refused = outcomes(
            lambda *group: AGGREGATES[form]([value for value in group if value is not None]), groups
        )
        found = db.execute(query.format(form), {"groups": accepted, "keys": range(len(accepted))}).to_dict()["v"]
        assert same(found, expected) or found == expected, (accepted, found, expected)
        if refused:
            with pytest.raises(uql.Error):
                db.execute(query.format(form), {"groups": groups, "keys": range(len(groups))})
