"""Writes that run by columns leave what a model leaves that takes one row and one record at a time."""

import copy
import random

import pytest

import uql

SCHEMAS = """
create().node_schema("a").node_schema("b").edge_schema("r")
  .node_property(@a, "x", int64).node_property(@a, "y", int32).node_property(@b, "x", uint64)
  .edge_property(@r, "x", int64).edge_property(@r, "y", int64)
"""
PROPERTIES = {"a": ("x", "y"), "b": ("x",), "r": ("x", "y")}
IDS = ["p", "q", "s", "t", "1", "2", "3"]


class Refused(Exception):
    pass


def refuse_if(condition):
    if condition:
        raise Refused


class Model:
    def __init__(self):
        self.nodes, self.edges = [], []

    def node(self, key, value):
        return next((node for node in self.nodes if node[key] == value), None)

    def named_node(self, name, uuid):
        found = [self.node(key, value) for key, value in (("_id", name), ("_uuid", uuid)) if value is not None]
        refuse_if(len(found) == 2 and found[0] is not found[1])
        return found[0]

    def ends(self, record):
        ends = {}
        for key in ("_from", "_to"):
            node = self.named_node(record.get(key), record.get(f"{key}_uuid"))
            refuse_if(node is None)
            ends |= {key: node["_id"], f"{key}_uuid": node["_uuid"]}
        return ends

    def write(self, mode, schema, record):
        uuid = record.get("_uuid")
        if schema == "r":
            elements, fixed = self.edges, self.ends(record)
            element = next((edge for edge in self.edges if edge["_uuid"] == uuid), None)
        else:
            elements, element = self.nodes, self.named_node(record.get("_id"), uuid)
            fixed = {"_id": record.get("_id")} if element is None else {}
        if element is None:
            uuid = uuid or 1 + max((other["_uuid"] for other in elements), default=0)
            elements.append(element := {"_uuid": uuid, "_schema": schema, **fixed})
        else:
            refuse_if(mode == "insert" or element["_schema"] != schema or not fixed.items() <= element.items())
        for name in PROPERTIES[schema]:
            element[name] = record.get(name, element.get(name) if mode == "upsert" else None)
        return element

    def update(self, elements, settings):
        for element, values in [(element, settings(element)) for element in elements]:
            element |= {name: value for name, value in values.items() if name in element}

    def delete(self, nodes):
        gone = {node["_uuid"] for node in nodes}
        self.nodes = [node for node in self.nodes if node["_uuid"] not in gone]
        self.edges = [edge for edge in self.edges if not {edge["_from_uuid"], edge["_to_uuid"]} & gone]

    def pairs(self, rows):
        pairs = ([self.node("_id", name) for name in row] for row in rows)
        return [pair for pair in pairs if None not in pair]


def plus(*values):
    return None if None in values else sum(values)


def random_record(rng, model, schema):
    record = {name: rng.choice([None, 0, 1, 2, 3]) for name in PROPERTIES[schema] if rng.random() < 0.7}
    if schema == "r":
        key, suffix = rng.choice([("_id", ""), ("_uuid", "_uuid")])
        nodes = model.nodes[:3] or [{"_id": "p", "_uuid": 1}]
        record |= {end + suffix: rng.choice(nodes)[key] for end in ("_from", "_to")}
    else:
        record["_id"] = rng.choice(IDS if schema == "a" else ["u", "v", "p"])
        if model.nodes and rng.random() < 0.15:
            return dict.fromkeys(PROPERTIES[schema], 5) | {"_uuid": rng.choice(model.nodes)["_uuid"]}
    return record | ({"_uuid": rng.randint(1, 9)} if rng.random() < 0.2 else {})


def write_records(rng, model):
    mode, schema = rng.choice(["insert", "overwrite", "upsert", "upsert"]), rng.choice("aabrr")
    records = [random_record(rng, model, schema) for _ in range(rng.randint(1, 4))]
    verb = "insert().overwrite()" if mode == "overwrite" else f"{mode}()"
    clause = f"{verb}.into(@{schema}).{'edges' if schema == 'r' else 'nodes'}"
    forms = ["{}($rows)", "uncollect $rows as r {}(r)", "uncollect $rows as r call {{ with r {}([r]) }}"]
    return rng.choice(forms).format(clause), records, lambda: [model.write(mode, schema, each) for each in records]


def write_from_pairs(rng, model):
    """Each row binds two nodes, so it may read what an earlier row wrote."""

    def upsert(m, **values):
        model.write("upsert", "a", {"_id": m["_id"], **values})

    def twice(m, k):
        upsert(m, x=plus(k["x"], 1))
        upsert(m, y=m["x"])

    def small():
        return [node for node in model.nodes if node["x"] is not None and node["x"] < 3]

    clauses = {
        "update().nodes(m).set({x: ifnull(x, 0) + 1})": lambda m, k: model.update(
            [m], lambda n: {"x": (n["x"] or 0) + 1}
        ),
        "update().nodes(m).set({x: k.x + 1, y: x})": lambda m, k: model.update(
            [m], lambda n: {"x": plus(k["x"], 1), "y": n["x"]}
        ),
        "update().nodes([m, k]).set({x: [m, k][0].x + k.x})": lambda m, k: model.update(
            [m, k], lambda n: {"x": plus(m["x"], k["x"])}
        ),
        "update().nodes({this == m && x < 3}).set({x: x + 2})": lambda m, k: model.update(
            [n for n in small() if n is m], lambda n: {"x": n["x"] + 2}
        ),
        "update().nodes({x < 3 && this != m}).set({x: x + 1})": lambda m, k: model.update(
            [n for n in small() if n is not m], lambda n: {"x": n["x"] + 1}
        ),
        "update().nodes(m.x).set({x: k._uuid})": lambda m, k: model.update(
            [n for n in model.nodes if n["_uuid"] == m["x"]], lambda n: {"x": k["_uuid"]}
        ),
        "update().edges({_from == m._id}).set({x: x + k.x})": lambda m, k: model.update(
            [e for e in model.edges if e["_from"] == m["_id"]], lambda e: {"x": plus(e["x"], k["x"])}
        ),
        "upsert().into(@a).nodes({_id: m._id, x: k.x + 1})": lambda m, k: upsert(m, x=plus(k["x"], 1)),
        "upsert().into(@a).nodes([{_id: m._id, x: k.x + 1}, {_id: m._id, y: m.x}])": twice,
        "insert().overwrite().into(@a).nodes({_id: m._id, y: k.x})": lambda m, k: model.write(
            "overwrite", "a", {"_id": m["_id"], "y": k["x"]}
        ),
        "insert().into(@r).edges({_from: m._id, _to: k._id, x: m.x})": lambda m, k: model.write(
            "insert", "r", {"_from": m["_id"], "_to": k["_id"], "x": m["x"]}
        ),
        "delete().nodes({this == m && x > k.x})": lambda m, k: model.delete(
            [m] if None not in (m["x"], k["x"]) and m["x"] > k["x"] else []
        ),
    }
    clause = rng.choice(list(clauses))
    written = rng.choice([clause, clause, f"call {{ with m, k {clause} }}"])
    rows = [rng.choices([*IDS, "u"], k=2) for _ in range(rng.randint(0, 9))]
    query = f"uncollect $rows as r find().nodes({{_id == r[0]}}) as m find().nodes({{_id == r[1]}}) as k {written}"
    return query, rows, lambda: [clauses[clause](*pair) for pair in model.pairs(rows)]


def contents(db):
    query = "find().nodes() as n order by n._uuid find().edges() as e order by e._uuid return n{*}, e{*}"
    return list(db.execute(query).to_dict().values())


@pytest.mark.parametrize("seed", range(12))
def test_writes_agree_with_the_model(seed):
    db, model, rng = uql.connect(), Model(), random.Random(seed)
    db.execute(SCHEMAS)
    for step in range(40):
        query, rows, apply = (write_records if step < 8 or rng.random() < 0.4 else write_from_pairs)(rng, model)
        before = copy.deepcopy((model.nodes, model.edges))
        try:
            apply()
        except Refused:
            model.nodes, model.edges = before
            with pytest.raises(uql.Error):
                db.execute(query, {"rows": rows})
        else:
            db.execute(query, {"rows": rows})
        expected = [sorted(side, key=lambda element: element["_uuid"]) for side in (model.nodes, model.edges)]
        assert contents(db) == expected, (query, rows, before)
