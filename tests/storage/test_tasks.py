"""Background tasks. A plug-in that waits at gates holds each in the state that a test needs."""

import os
import sys
import threading
import time
import traceback
from datetime import UTC, datetime, timedelta

import pytest

import uql
from tests.storage.support import contents, copied, interrupted, load_random, on_disk, one, python, tasks
from uql.executor.tasks.book import TaskBook
from uql_engine.runtime import current_job

WRITE = 'algo(held).params({gate: $gate}).write({db: {property: "out"}})'


class Gate:
    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def wait(self):
        while True:
            current_job().report(1, 4)
            self.reached.set()
            if self.opened.wait(0.002):
                return


class Held:
    """Its algorithm gives each node `x` plus the number of its gate."""

    def __init__(self, db):
        self.db, self.gates = db, {}

        @uql.algorithm(uql.Shape({"value": int}))
        def held(graph, *, gate: int, late: bool = False, fails: bool = False):
            def rows():
                self.gates[gate].wait()
                if fails:
                    raise ValueError("as planned")
                return {"value": graph.property("node", "x") + gate}

            return uql.Output(rows if late else rows())

        db.install_algorithm(held)

    def start(self, gate=0, statement=WRITE):
        self.gates[gate] = Gate()
        (row,) = self.db.execute(f"exec task {statement}", {"gate": gate})["_task"]
        assert row["status"] == "pending" and self.gates[gate].reached.wait(30)
        return row["id"]

    def finish(self, number, gate=0):
        self.gates[gate].opened.set()
        self.db.wait(number)
        return one(self.db, "show().task($id)", id=number)[0]


@pytest.fixture
def held(db):
    load_random(db, 40, 80)
    held = Held(db)
    yield held
    for gate in held.gates.values():
        gate.opened.set()


def values(db, name):
    return {node["_id"]: node[name] for node in db.nodes()}


def statuses(db, selection=""):
    return [row["status"] for row in one(db, f"show().task({selection})")]


@pytest.mark.parametrize(("late", "status"), [("false", "computing"), ("true", "writing")])
def test_statuses_and_progress(db, held, late, status):
    number = held.start(statement=WRITE.replace("$gate", f"$gate, late: {late}"))
    (row,) = tasks(db)
    assert (row["status"], row["progress"], row["totalTime"], row["result"]) == (status, 0.25, None, None)
    assert "out" not in db.schema()["node"]["default"]
    row = held.finish(number)
    assert (row["status"], row["progress"], row["result"]) == ("done", 1.0, {"properties": ["out"]})
    assert row["params"] == {"gate": 0, "late": late == "true"} and 0 < row["engineTime"] <= row["totalTime"]
    assert abs(datetime.fromisoformat(row["start"]).replace(tzinfo=UTC) - datetime.now(UTC)) < timedelta(minutes=5)
    assert values(db, "out") == values(db, "x")
    db.close()
    with uql.connect(db.path) as again:
        assert tasks(again) == [row]


def test_a_failure_is_recorded_and_writes_nothing(db, held):
    before = contents(db)
    row = held.finish(held.start(statement=WRITE.replace("$gate", "$gate, fails: true")))
    assert row["status"] == "failed" and "as planned" in row["result"]["error"]
    with pytest.raises(uql.PluginError):
        db.execute("algo(held).params({gate: 0, fails: true}).write()")
    assert statuses(db) == ["failed", "failed"] and contents(db) == on_disk(db.path) == before


@pytest.mark.parametrize("target", ['db: {property: "out"}', 'file: {filename: "out.csv"}'])
def test_a_stopped_task_writes_nothing_and_others_go_on(db, held, target):
    before = contents(db)
    first = held.start(0, f"algo(held).params({{gate: $gate, late: true}}).write({{{target}}})")
    second = held.start(1)
    db.execute("stop().task($id)", {"id": first})
    db.wait(first)
    assert statuses(db) == ["stopped", "computing"]
    assert contents(db) == before and list(db.path.parent.iterdir()) == [db.path]
    assert held.finish(second, 1)["status"] == "done"
    db.execute('stop().task("*")')
    assert statuses(db) == ["stopped", "done"]


def test_selecting_and_clearing(db, held):
    db.execute("algo(degree).params().write(); algo(page_rank).params().write()")
    running = held.start()
    assert statuses(db, '"*", "done"') == ["done", "done"] and statuses(db, '"held", "*"') == ["computing"]
    db.execute('clear().task("degree", "done")')
    assert [row["id"] for row in tasks(db)] == [2, 3]
    db.execute('clear().task("*")')
    assert statuses(db) == ["computing"]
    held.finish(running)
    db.execute("clear().task(3)")
    db.close()
    with uql.connect(db.path) as again:
        assert tasks(again) == [] and one(again, "algo(degree).params().write()")[0]["id"] == 4


@pytest.mark.parametrize("statement", ["stop().task(7)", "clear().task(7)", "stop().task()", 'show().task("*", "odd")'])
def test_bad_selections(db, statement):
    with pytest.raises((uql.UnknownNameError, uql.ArgumentError)):
        db.execute(statement)


def test_a_late_writeback_loses_no_write_and_hits_no_wrong_node(db, held):
    db.execute('create().node_property(@default, "out", int64)')
    expected, number = values(db, "x"), held.start()
    db.execute(
        """delete().nodes({_uuid <= 10 || _id == "n39"}); compact().graph("default");
        insert().into(@default).nodes([{_id: "n39", x: -1}, {_id: "n0", _uuid: 1}]);
        insert().into(@default).nodes([{_id: "own", out: -2}]);
        update().nodes({_id == "n20"}).set({x: -3});
        update().nodes({_id == "n21"}).set({out: -4});
        create().node_schema("late"); insert().into(@late).nodes([{_id: "waiting"}])"""
    )
    written, edges = values(db, "x"), list(db.edges())
    db.execute('insert().into(@default).nodes([{_id: "last"}])')
    row = held.finish(number)
    survivors = {name: x for name, x in expected.items() if 10 <= int(name[1:]) < 39}
    new = dict.fromkeys(["n39", "n0", "waiting", "last"])
    assert values(db, "out") == survivors | new | {"own": -2, "n21": -4}
    assert values(db, "x") == written | {"last": None} and list(db.edges()) == edges
    assert "2 nodes" in row["result"]["warnings"][0] and on_disk(db.path) == contents(db)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_of_two_tasks_on_one_property_the_later_start_wins(db, held, order):
    numbers = [held.start(gate) for gate in (0, 1)]
    for gate in order:
        held.finish(numbers[gate], gate)
    assert values(db, "out") == {name: x + 1 for name, x in values(db, "x").items()}


def test_a_task_keeps_to_its_graphset(db, held):
    db.execute('create().graph("a").graph("b")')
    numbers = []
    for gate, name in enumerate("ab"):
        load_random(db.use(name), 5, 5)
        numbers.append(held.start(gate))
    db.use("default").execute('alter().graph("a").set({name: "c"}); drop().graph("b"); create().graph("b")')
    assert held.finish(numbers[0], 0)["status"] == "done"
    assert "was dropped" in held.finish(numbers[1], 1)["result"]["error"]
    has_property = ["out" in db.use(name).schema()["node"]["default"] for name in ("default", "b", "c")]
    assert has_property == [False, False, True]


def test_a_task_outlasts_a_transaction_that_is_undone(db, held):
    number = held.start()
    with pytest.raises(ZeroDivisionError), db.transaction():
        db.execute("delete().nodes()")
        held.gates[0].opened.set()
        for refused in (db.wait, db.close, lambda: db.execute("exec task algo(degree).params().write()")):
            with pytest.raises(uql.Error, match="inside a transaction"):
                refused()
        raise ZeroDivisionError
    assert held.finish(number)["status"] == "done" and values(db, "out") == values(db, "x") != {}


def once_waiting(action):
    """Act from another thread when this one has begun to wait for a task."""
    waiter = threading.get_ident()

    def watch():
        while not any(frame.f_code is TaskBook.wait.__code__ for frame, _ in stack_of(waiter)):
            time.sleep(0.005)
        action()

    threading.Thread(target=watch, daemon=True).start()


def stack_of(thread):
    return traceback.walk_stack(sys._current_frames()[thread])


def test_closing_waits(db, held):
    held.start()
    once_waiting(held.gates[0].opened.set)
    db.close()
    with uql.connect(db.path) as again:
        assert statuses(again) == ["done"] and values(again, "out") == values(again, "x")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_a_wait_and_in_a_close_also_stops_the_task(db, held):
    held.start()
    for waiting in (db.wait, db.close):
        assert statuses(db) == ["computing"]
        with interrupted() as press:
            once_waiting(press)
            waiting()
    with uql.connect(db.path) as again:
        assert statuses(again) == ["stopped"]


def test_a_program_that_never_closes_waits_as_it_ends(path):
    code = """import sys, time, uql
@uql.algorithm(uql.Shape({"value": int}))
def slow(graph):
    time.sleep(0.3)
    return {"value": graph.adjacency("out").degrees}
db = uql.connect(sys.argv[1]); db.load_demo(); db.install_algorithm(slow)
db.execute('exec task algo(slow).params().write({db: {property: "out"}})')"""
    python(code, path)
    with uql.connect(path) as db:
        assert statuses(db) == ["done"] and sum(values(db, "out").values()) == db.edge_count


def test_after_a_crash_a_task_shows_as_failed(db, held):
    held.start()
    left = copied(db.path)
    with uql.connect(left, read_only=True) as reader:
        assert statuses(reader) == ["failed"]
        with uql.connect(left) as writer:
            assert statuses(writer) == statuses(reader) == ["failed"]
            assert "ended before" in tasks(writer)[0]["result"]["error"]


def test_a_reader_sees_the_writers_task_but_cannot_stop_it(db, held):
    number = held.start()
    with uql.connect(db.path, read_only=True) as reader:
        assert statuses(reader) == ["pending"]
        with pytest.raises(uql.FileError, match="read-only"):
            reader.execute('stop().task("*")')
        held.finish(number)
        assert statuses(reader) == ["done"]


def test_a_real_algorithm_reports_progress_and_stops_soon(db):
    load_random(db, 40_000, 200_000)
    db.execute("exec task algo(betweenness_centrality).params({sample_size: -2}).write()")
    deadline = time.monotonic() + 60
    while not (row := tasks(db)[0])["progress"] and time.monotonic() < deadline:
        time.sleep(0.01)
    assert row["status"] == "computing" and 0 < row["progress"] < 1
    db.execute("stop().task(1)")
    db.wait()
    assert statuses(db) == ["stopped"]
