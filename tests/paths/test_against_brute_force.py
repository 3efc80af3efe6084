from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.paths.brute_force import (
    EDGE_FILTERS,
    NODE_FILTERS,
    Step,
    best,
    expected,
    frontiers,
    listed,
    matches,
    nets,
    node_filters,
    steps,
)
from uql.executor import chunks
from uql.executor.paths import expedition, wave

many = settings(max_examples=80)
DIRECTIONS = {"e": "", "re": ".direction(right)", "le": ".direction(left)"}


@pytest.fixture(autouse=True, params=["whole", "in pieces"])
def chunk_sizes(request, monkeypatch):
    """Small graphs must also be cut into chunks, as large ones are."""
    if request.param == "in pieces":
        monkeypatch.setattr(expedition, "FIRST_ROWS", 3)
        monkeypatch.setattr(expedition, "_WIDEST_CHUNK", 20)
        monkeypatch.setattr(wave, "_WIDEST_LEVEL", 6)
        monkeypatch.setattr(chunks.spans, "__defaults__", (2,))


def template(first, pattern):
    return f"n({first})" + "".join(step.text() for step in pattern)


def is_simple(nodes):
    return len(set(nodes)) == len(nodes)


def options(step):
    return f".edge_filter({step.edge}).node_filter({step.inner}){DIRECTIONS[step.method]}"


@many
@given(nets(), st.data(), st.booleans(), st.booleans())
def test_templates_list_and_count(net, data, look_back, no_circle):
    first = data.draw(node_filters(look_back=look_back))
    pattern = data.draw(st.lists(steps(look_back=look_back), min_size=1, max_size=2))
    paths = [path for path in matches(net, first, pattern) if not no_circle or is_simple(path[0])]
    db, text = net.connect(), template(first, pattern) + (".no_circle()" if no_circle else "")
    assert listed(db, f"{text} as p") == expected(paths)
    assert db.execute(f"{text} as p return count(p) as k").to_dict() == {"k": [len(paths)]}
    some = listed(db, f"{text}.limit(2) as p")
    assert len(some) == min(2, len(paths))
    assert all(path in expected(paths) for path in some)


@many
@given(nets(), node_filters(), st.lists(steps(), min_size=2, max_size=3))
def test_counts_by_either_end(net, first, pattern):
    pattern = [replace(step, least=1, most=1) for step in pattern]
    db, paths = net.connect(), matches(net, first, pattern)
    text = f"n({first} as a)" + "".join(step.text() for step in pattern[:-1]) + pattern[-1].text(" as b")
    assert db.execute(f"{text} return count(b) as k").to_dict() == {"k": [len(paths)]}
    for alias, end in (("a", 0), ("b", -1)):
        rows = db.execute(f"{text} as p group by {alias} return {alias}._uuid as u, count(p) as k").to_dict()
        assert dict(zip(rows["u"], rows["k"], strict=True)) == Counter(nodes[end].uuid for nodes, _ in paths)


@many
@given(nets(), st.data(), st.booleans())
def test_shortest_last_step(net, data, look_back):
    first, pattern = data.draw(node_filters()), data.draw(st.lists(steps(look_back=look_back), min_size=1, max_size=2))
    pattern[-1] = replace(pattern[-1], least=1, most=4, shortest=True)
    assert listed(net.connect(), f"{template(first, pattern)} as p") == expected(matches(net, first, pattern))


@many
@given(nets(), steps())
def test_closed_walks_and_row_order(net, step):
    db, step = net.connect(), replace(step, node="")
    paths = matches(net, "", [step])
    assert listed(db, f"n(as a){step.text('a')} as p") == expected(p for p in paths if p[0][0] == p[0][-1])
    counts = Counter(nodes[0].uuid for nodes, _ in paths)
    rows = db.execute(f"uncollect [3, 1, 9, 2, 1] as u optional n(u){step.text()}.limit(3) return u").to_dict()
    assert rows["u"] == [uuid for uuid in (3, 1, 9, 2, 1) for _ in range(min(max(counts[uuid], 1), 3))]


@many
@given(nets(), steps(), st.booleans(), st.sampled_from(["", ".shortest()", ".shortest(@one.w)"]), st.booleans())
def test_ab_and_autonet(net, step, no_circle, shortest, ascend):
    step = replace(step, node="", least=1 if shortest else step.least, most=4 if shortest else step.most)
    paths = matches(net, "", [step])
    if ascend or "w" in shortest:
        paths = [path for path in paths if all(edge.directed and edge.w is not None for edge in path[1])]
    if ascend:
        paths = [path for path in paths if all(a.w < b.w for a, b in pairwise(path[1]))]
    if no_circle:
        paths = [path for path in paths if is_simple(path[0][1:]) and is_simple(path[0][:-1])]
    if shortest:
        simple = [path for path in paths if is_simple(path[0])]
        paths = best(simple, lambda path: sum(edge.w for edge in path[1])) if "w" in shortest else best(simple)
    methods = f".depth({step.least}:{step.most}){options(step)}{shortest}"
    methods += (".no_circle()" if no_circle else "") + (".path_ascend(@one.w)" if ascend else "")
    db = net.connect()
    assert listed(db, f"find().nodes() as a find().nodes() as b ab().src(a).dest(b){methods} as p") == expected(paths)
    assert listed(db, f"ab().src(1).dest(2){methods} as p") == expected(
        p for p in paths if (p[0][0].uuid, p[0][-1].uuid) == (1, 2)
    )
    assert listed(db, f"autonet().src().dest({{x > 0}}){methods} as p") == expected(p for p in paths if p[0][-1].x)
    assert listed(db, f"autonet().src(){methods} as p") == expected(p for p in paths if p[0][0].uuid < p[0][-1].uuid)
    one_each = listed(db, f"autonet().src().dest(){methods}.limit(1) as p")
    assert sorted((n[0], n[-1]) for n, _ in one_each) == sorted({(n[0].uuid, n[-1].uuid) for n, _ in paths})


@many
@given(nets(), st.lists(steps(), min_size=1, max_size=2))
def test_khop_template(net, pattern):
    pattern = [replace(step, inner="") if step.most == 1 else step for step in pattern]
    query = f"khop().n(as a){''.join(step.text() for step in pattern)} as b return a._uuid as a, b._uuid as b"
    rows = net.connect().execute(query).to_dict()
    pairs = [(start.uuid, node.uuid) for start in net.nodes for node in frontiers(net, start, pattern)]
    assert sorted(zip(rows["a"], rows["b"], strict=True)) == sorted(pairs)


@many
@given(nets(), steps(), st.integers(0, 3))
def test_khop_and_spread_come_nearest_first(net, step, limit):
    db = net.connect()
    for start in net.nodes[:2]:
        distances = {start: 0} | frontiers(
            net, start, [Step(step.method, step.edge, step.inner, 1, step.most, step.inner)]
        )
        within = {node.uuid: hops for node, hops in distances.items() if hops >= step.least}
        edges = {
            edge.uuid: max(distances[edge.start], distances[edge.end])
            for edge in net.edges
            if edge.uuid not in net.deleted
            and {edge.start, edge.end} <= distances.keys()
            and EDGE_FILTERS[step.edge](edge, None)
        }
        khop = f"khop().src({start.uuid}).depth({step.least}:{step.most}){options(step)}"
        spread = f"spread().src({start.uuid}).depth({step.most}){options(step)}"
        for search, value, wanted in ((khop, "x._uuid", within), (spread, "pedges(x)[0]._uuid", edges)):
            found = db.execute(f"{search} as x return {value} as u").to_dict()["u"]
            assert sorted(found) == sorted(wanted)
            assert [wanted[uuid] for uuid in found] == sorted(wanted.values())
            nearest = db.execute(f"{search}.limit({limit}) as x return {value} as u").to_dict()["u"]
            assert [wanted[uuid] for uuid in nearest] == sorted(wanted.values())[:limit]


@many
@given(nets(), steps(), st.sampled_from(["{x > 0}", "{x != 1}", '{_id == "n1"}']))
def test_where_gives_the_same_as_a_filter(net, step, condition):
    assert condition in NODE_FILTERS
    db, test = net.connect(), "b." + condition[1:-1]
    wanted = expected(matches(net, "", [replace(step, node=condition)]))
    assert listed(db, f"n(){replace(step, node='').text(' as b')} as p where {test}") == wanted
    kept = db.execute(f"find().nodes() as a where n(a){replace(step, node=condition).text()} return a._uuid as a")
    assert kept.to_dict()["a"] == sorted({nodes[0] for nodes, _ in wanted})
