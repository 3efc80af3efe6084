"""What keeps a short run short: the modules that it leaves out, the paused collector and the ready-made tables."""

import gc
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import uql
import uql_engine
import uql_grammar
from uql_engine.collector import collector_paused
from uql_grammar.tables import write_tables

FOLLOWS = Path(__file__).parent.parent / "examples" / "follows.csv"
NEVER = """numba scipy pandas pyarrow sqlite3 filelock rich prompt_toolkit xml html difflib uql_engine.storage
    uql_engine.pictures uql_engine.formats.readers.gml uql.executor.paths uql.executor.writes uql.executor.tasks
    uql.executor.commands uql.executor.projections""".split()  # noqa: SIM905


def output_of(program, *arguments):
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def imported_by(job, *arguments):
    """What NumPy and Polars import is not ours to avoid."""
    before = "import sys, numpy, polars; before = set(sys.modules)"
    return set(output_of(f"{before}\n{job}\nprint(*sys.modules.keys() - before)", *arguments).split())


def test_no_package_that_is_imported_late_can_deadlock_two_threads():
    """Importing `a.b` locks it and then `a`, so an `a` that itself imports `a.b` must be entered by its own name."""
    modules = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts): path.read_text(encoding="utf-8")
        for root in (Path(package.__file__).parent for package in (uql, uql_engine, uql_grammar))
        for path in root.rglob("*.py")
    }
    packages = {name.removesuffix(".__init__") for name in modules if name.endswith(".__init__")}
    late = [name for name in packages - imported_by("import uql") if f"from {name}" in modules[f"{name}.__init__"]]
    assert "uql_grammar" in late
    for package in late:
        assert not [name for name, text in modules.items() if f"from {package}." in text and package not in name]


def test_a_job_in_python_imports_no_language():
    job = "import uql\nwith uql.connect() as db: db.load_edges(sys.argv[1]); db.algo.page_rank().top_k(10)['_id']"
    assert not imported_by(job, FOLLOWS) & {*NEVER, "lark", "uql_grammar", "uql.planner"}


def test_a_statement_imports_only_the_steps_that_it_has():
    statement = "algo(page_rank).params({order: 'desc', limit: 10}) as r return r._id"
    imported = imported_by("from uql_repl.cli import main; main()", FOLLOWS, "--format", "csv", "-c", statement)
    assert "lark" in imported
    assert not imported & set(NEVER)


def test_a_small_job_makes_few_dataclasses():
    """Each takes most of a millisecond."""
    job = "import uql; db = uql.connect(); db.load_demo(); db.execute('algo(page_rank).params() as r return r')"
    made = "(each for each in gc.get_objects() if isinstance(each, type) and '__dataclass_fields__' in vars(each))"
    modules = output_of(f"import gc; {job}; print(*(each.__module__ for each in {made}))").split()
    assert 0 < sum(module.startswith("uql") for module in modules) < 12


def test_a_first_task_can_start_while_python_exits():
    statement = "algo(degree).params().write()"
    job = f"atexit.register(lambda: print(uql.connect().execute('{statement}')['_task'][0]['status']))"
    assert output_of(f"import atexit, uql; {job}") == "done\n"


@pytest.mark.parametrize("setting", ["pass", "gc.disable()", "gc.freeze()", "gc.set_threshold(5000)"])
def test_importing_leaves_the_collector_as_it_was(setting):
    state = "print(gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 1000)"
    before, after = output_of(f"import gc; {setting}; {state}; import uql; {state}").splitlines()
    assert before == after


def test_the_collector_resumes_after_a_failed_import():
    with pytest.raises(ImportError), collector_paused():
        assert not gc.isenabled()
        raise ImportError
    assert gc.isenabled()


def test_built_tables_are_used_while_they_fit_the_grammar(tmp_path):
    package = tmp_path / "uql_grammar"
    shutil.copytree(Path(uql_grammar.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__pycache__").mkdir()
    write_tables(package)
    statement = "find().nodes({age > 3}) as n return n.name order by n.age desc"
    program = "import sys; sys.path.insert(0, sys.argv[1]); import uql_grammar; print(uql_grammar.parse(sys.argv[2]))"
    made_on_first_use = package / "__pycache__" / "uql.tables"
    assert output_of(program, tmp_path, statement) == f"{uql_grammar.parse(statement)}\n"
    assert not made_on_first_use.exists()
    grammar = package / "uql.lark"
    grammar.write_text(grammar.read_text().replace("/desc\\b/", "/down\\b/"))
    assert output_of(program, tmp_path, statement.replace("desc", "down")) == f"{uql_grammar.parse(statement)}\n"
    assert made_on_first_use.exists()


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("degree", {"order": "desc", "limit": 3, "direction": None}),
        ("degree", {"limit": 0}),
        ("sssp", {"ids": "Ada", "record_path": True}),
        ("apsp", {}),
        ("degree", {"limit": "many", "directon": "in"}),
        ("degree", {"ids": "Nobody"}),
        ("sssp", {}),
    ],
)
def test_a_direct_call_gives_what_its_statement_does(name, given):
    db = uql.connect()
    db.load_demo()

    def outcome(call):
        try:
            table = call()
        except uql.Error as error:
            return type(error), error.message
        return table.to_list(), table.to_polars().schema, table.stats, table.caption

    stated = outcome(lambda: db.execute(f"algo({name}).params($given)", {"given": given})[name])
    assert outcome(lambda: getattr(db.algo, name)(**given)) == stated
