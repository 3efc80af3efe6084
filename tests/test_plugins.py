import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import networkx as nx
import numpy as np
import pytest

import uql
from uql_engine.runtime.kernel import forced_tier

EXAMPLE = Path(__file__).parent.parent / "examples" / "neighbor_degree.py"
SCORE = uql.Shape({"score": float})
HEAD = "import numpy as np\nimport uql\n"
DECLARED = '@uql.algorithm(uql.Shape({"score": float}))\n'
SCALED = (
    f"{HEAD}@uql.kernel\ndef fill(scores):\n    for node in range(len(scores)):\n        scores[node] = VALUE\n"
    f"{DECLARED}def scaled(graph):\n    scores = np.zeros(graph.node_count)\n    fill(scores)\n"
    '    return {"score": scores}\n'
)


@pytest.fixture
def db(tmp_path):
    with uql.connect(output_dir=tmp_path) as connection:
        connection.load_demo()
        yield connection


@pytest.fixture
def plugin_file(tmp_path):
    def write(code, name="plugin.py"):
        (tmp_path / name).write_text(textwrap.dedent(code))
        return tmp_path / name

    return write


@uql.algorithm(uql.Shape({"score": int}, stats=["total"]))
def fan_out(graph: uql.GraphView, *, times: Annotated[int, uql.Param("A factor.", ge=1)] = 1) -> uql.Output:
    """Counts out-edges."""
    scores = graph.adjacency("out").degrees * times
    return uql.Output({"score": scores}, {"total": scores.sum()})


def command_line(*arguments):
    command = [sys.executable, "-m", "uql_repl", "--format", "csv", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)


def test_a_function_gets_checks_help_filters_and_every_way_of_running(db, tmp_path):
    assert db.install_algorithm(fan_out) == ["fan_out"]
    best = db.execute('algo(fan_out).params({times: 2, order: "desc", limit: 1}) as r, s return r, s').to_dict()
    assert best == {"r": [{"_uuid": 1, "_id": "Ada", "score": 4}], "s": [{"total": 36}]}
    assert db.algo.fan_out(node_filter='team == "red"').stats == {"total": 6}
    db.execute('algo(fan_out).params({ids: "Lou"}).write({file: {filename: "f.csv"}})')
    assert (tmp_path / "f.csv").read_text() == "Lou,1\n"
    db.execute('algo(fan_out).params().write({db: {property: "fans"}})')
    assert db.execute("find().nodes() as n return sum(n.fans) as total").to_dict() == {"total": [18]}
    listed = db.execute("show().algo(fan_out)")["_algoList"][0]
    assert (listed["detail"], listed["param"]["times"]) == ("Counts out-edges.", "an integer ≥ 1; default 1")
    with pytest.raises(uql.ArgumentError, match="an integer ≥ 1, not 0"):
        db.algo.fan_out(times=0)
    assert "fan_out" not in uql.connect().algorithms()


def test_the_example_agrees_with_networkx(tier):
    graph = nx.gnm_random_graph(40, 50, seed=1)
    db = uql.connect()
    db.load_graph(graph)
    db.install_algorithm(EXAMPLE)
    expected = {str(node): mean for node, mean in nx.average_neighbor_degree(graph).items()}
    assert {row["_id"]: row["mean"] for row in db.algo.neighbor_degree()} == pytest.approx(expected)
    assert db.execute('truncate().graph("default"); algo(neighbor_degree).stats()')["neighbor_degree"][0] == {
        "highest": 0.0
    }


def test_installing_again_replaces_and_removing_removes(db, plugin_file, tier):
    statement = "algo(scaled).params({limit: 1}) as r return r.score"
    for value in (1.5, 2.5):
        db.install_algorithm(plugin_file(SCALED.replace("VALUE", str(value))))
        assert db.execute(statement).to_dict() == {"r.score": [value]}
    with pytest.raises(uql.PluginError):
        db.install_algorithm(plugin_file("not Python"))
    assert db.execute(statement).to_dict() == {"r.score": [2.5]}
    db.remove_algorithm("Scaled")
    with pytest.raises(uql.UnknownNameError, match='no algorithm "scaled"'):
        db.execute(statement)
    with pytest.raises(uql.UnknownNameError, match='no plug-in "scaled"'):
        db.remove_algorithm("scaled")
    with pytest.raises(uql.PluginError, match="built-in"):
        db.remove_algorithm("degree")


def test_a_kernel_compiled_after_its_file_was_edited_is_not_taken_for_the_new_one(db, plugin_file):
    db.install_algorithm(plugin_file(SCALED.replace("VALUE", "3.5")))
    edited = plugin_file(SCALED.replace("VALUE", "4.5"))
    with forced_tier("compiled"):
        assert db.algo.scaled().get("Ada") == 3.5
        db.install_algorithm(edited)
        assert db.algo.scaled().get("Ada") == 4.5


def test_a_cached_kernel_loads_in_a_later_process(plugin_file):
    path = plugin_file(
        SCALED.replace("VALUE", "np.ones(2).sum()").replace("fill(scores)\n", "fill.compiled()(scores)\n")
    )
    script = 'insert().into(@default).nodes({_id: "A"}); algo(scaled).params() as r return r.score'
    for _ in range(2):
        assert command_line("--plugin", path, "-c", script).stdout == "r.score\n2.0\n"


def test_a_kernel_that_leaves_its_array_is_an_error(db, plugin_file, tier):
    db.install_algorithm(plugin_file(SCALED.replace("[node] = VALUE", "[node + 1] = 1")))
    with pytest.raises(uql.PluginError, match="IndexError"):
        db.algo.scaled()


def test_the_command_line_reports_a_broken_file(plugin_file):
    done = command_line("--plugin", plugin_file("1 / 0"), "-c", "return 1")
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr
    assert "Traceback" not in done.stderr


def test_entry_points_load_on_first_use_and_a_broken_one_harms_no_other(tmp_path, plugin_file, monkeypatch):
    plugin_file(SCALED.replace("VALUE", "7"), "offered_good.py")
    plugin_file("import uql\nraise uql.DataError('no licence')", "offered_bad.py")
    info = tmp_path / "offered-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: offered\nVersion: 1.0\n")
    entries = [
        "seven = offered_good:scaled",
        "bad = offered_bad:x",
        "plain = offered_good:np",
        "degree = offered_bad:x",
    ]
    (info / "entry_points.txt").write_text("\n".join(["[uql.algorithms]", *entries]))
    monkeypatch.syspath_prepend(tmp_path)
    db = uql.connect()
    db.load_demo()
    assert (db.algo.seven().get("Ada"), db.algo.degree().get("Ada")) == (7, 5)
    with pytest.raises(uql.PluginError, match=r"offered_bad\.py, line 2: no licence"):
        db.execute("algo(bad).params()")
    with pytest.warns(uql.Warning) as issued:
        names = db.execute("show().algo()")["_algoList"]["name"]
    assert len(issued) == 2
    assert {"seven", "bad", "plain"} & set(names) == {"seven"}
    db.remove_algorithm("seven")
    assert "seven" not in db.algorithms()


def shaped(shape):
    return f"{HEAD}@uql.algorithm({shape})\ndef f(graph): pass"


def taking(parameters):
    return f"{HEAD}{DECLARED}def f({parameters}): pass"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f(:", "SyntaxError"),
        ("\0", "null bytes"),
        ("import no_such_module", r"plugin\.py, line 1: ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("from uql_engine.algorithms.centrality.degree import degree", "defines no algorithm"),
        (f"{HEAD}@uql.algorithm\ndef f(graph): pass", "f is not declared with a shape"),
        (shaped(""), "missing 1 required positional argument: 'shape'"),
        (shaped("{'score': float}"), "needs a uql.Shape, not a dict"),
        (shaped("uql.Shape(['score'])"), "a dict of names and types"),
        (shaped("uql.Shape({'score': complex})"), 'the type of "score"'),
        (shaped("uql.Shape({'_id': str})"), '"_id" is taken'),
        (shaped("uql.Shape({}, per=None)"), "no columns"),
        (shaped("uql.Shape({'a': int}, per='nodes')"), "per takes"),
        (shaped("uql.Shape({'a': int}, main='b')"), "not a column"),
        (shaped("uql.Shape({'a': int}, stats='total')"), "a list of names"),
        (shaped("uql.Shape({'a': int}), name='Degree'"), "built-in"),
        (shaped("uql.Shape({'a': int}), name='a b'"), "cannot name an algorithm"),
        (taking(""), "the graph as its first argument"),
        (taking("graph, k=1"), "needs a type annotation"),
        (taking("graph, k: dict = None"), "a type that UQL cannot give"),
        (taking("graph, k: 'Missing' = 1"), "NameError"),
        (taking("graph, **more: int"), "by its name"),
        (taking("graph, limit: int = 1"), "every algorithm gets that one"),
    ],
)
def test_a_broken_file_installs_nothing(db, plugin_file, code, message):
    before = db.algorithms()
    with pytest.raises(uql.PluginError, match=message):
        db.install_algorithm(plugin_file(code))
    assert db.algorithms() == before


@pytest.mark.parametrize("plugin", [len, None, "no_such_file.py", uql.algorithm(len)])
def test_what_is_not_a_plug_in_is_refused(db, plugin):
    with pytest.raises(uql.PluginError, match=r"not declared with a shape|no plug-in file"):
        db.install_algorithm(plugin)


def fails_midway(graph):
    yield {uql.ROW: [0], "score": [1.0]}
    raise KeyError("late")


@pytest.mark.parametrize("target", ['file: {filename: "f.csv"}', 'db: {property: "p"}'])
@pytest.mark.parametrize(
    ("shape", "function", "message"),
    [
        (SCORE, lambda graph: 1 / 0, r"test_plugins\.py, line \d+: ZeroDivisionError"),
        (SCORE, lambda graph: sys.exit(), "SystemExit"),
        (SCORE, fails_midway, "KeyError"),
        (SCORE, lambda graph: None, "must return a dict of columns"),
        (SCORE, lambda graph: {"other": []}, 'declares the column "score"'),
        (SCORE, lambda graph: {"score": [1.0]}, "1 values .* for 12 rows"),
        (SCORE, lambda graph: {"score": ["x"] * 12}, "conversion"),
        (SCORE, lambda graph: {"score": np.ones((12, 2))}, "broken"),
        (SCORE, lambda graph: {uql.ROW: [12], "score": [1.0]}, "outside the graph"),
        (SCORE, lambda graph: {uql.ROW: np.array([-1]), "score": [1.0]}, "outside the graph"),
        (SCORE, lambda graph: graph.sources.fill(0), "read-only"),
        (SCORE, lambda graph: graph.adjacency("both", 2).targets.fill(0), "read-only"),
        (SCORE, lambda graph: graph.simple().targets.fill(0), "read-only"),
        (uql.Shape({"score": float}, stats=["total"]), lambda graph: {"score": np.ones(12)}, 'statistic "total"'),
        (lambda given: given.missing, lambda graph: {}, "AttributeError"),
        (lambda given: None, lambda graph: {}, "needs a uql.Shape"),
    ],
)
def test_a_failing_run_is_an_error_that_changes_nothing(db, tmp_path, shape, function, message, target):
    before = db.schema(), db.algo.degree().to_list()
    db.install_algorithm(uql.algorithm(shape, name="broken")(function))
    with pytest.raises(uql.Error, match=message):
        db.execute(f"algo(broken).params().write({{{target}}})")
    assert (db.schema(), db.algo.degree().to_list()) == before
    assert not list(tmp_path.iterdir())


def test_a_statistic_that_is_no_value_is_an_error_and_leaves_the_tasks_readable(db):
    def odd(graph):
        return uql.Output({"score": np.ones(12)}, {"total": object()})

    db.install_algorithm(uql.algorithm(uql.Shape({"score": float}, stats=["total"]))(odd))
    for way in ("stats()", "write()"):
        with pytest.raises(uql.Error, match="object"):
            db.execute(f"algo(odd).params().{way}")
    assert db.execute("show().task()")["_task"]["status"] == ["failed"]
