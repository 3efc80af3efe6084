from pathlib import Path

import pytest

import uql
from tests.repl.support import PLUGIN
from uql_repl.commands import COMMANDS, is_command, run_command
from uql_repl.help import FIRST_STEPS, STATEMENTS
from uql_repl.history import open_history

DOCS = Path(__file__).parents[2] / "docs" / "shell.md"


@pytest.fixture
def run(session, capfd):
    def run(text):
        run_command(session, text) if is_command(text) else session.run_text(text)
        return "".join(capfd.readouterr())

    return run


def test_the_help_and_the_docs_name_every_command(run):
    page, docs = run("help"), DOCS.read_text().replace("\\|", "|")
    for command in COMMANDS.values():
        assert command.usage in page and command.usage in docs


def test_each_algorithm_has_a_page_with_its_parameters_and_an_example(run, db):
    listing = run("\\help algorithms")
    for name in db.algorithms():
        page = run(f"\\help {name}")
        assert name in listing and db.example(name) in page
        assert all(f"  {parameter} " in page for parameter in db.describe(name).parameters)


def test_a_page_gives_the_definition_defaults_and_columns(run):
    page = run("\\help Page_Rank;")
    assert "random surfer" in page and "default 0.85" in page and "_uuid, _id, rank" in page


def test_the_suggested_statements_work_on_the_demo(run, db):
    shown = run("\\demo")
    for statement in FIRST_STEPS.values():
        assert statement in shown
        assert len(db.execute(statement).tables()[0]) > 0
    page = run("\\help statements")
    for statement in STATEMENTS.values():
        assert statement in page
        assert all(len(table) for table in db.execute(statement).tables())


def test_the_demo_stays_out_of_loaded_data(run, db):
    run("\\load follows.csv")
    assert "\\use default goes back" in run("\\demo")
    size = db.edge_count
    run("\\demo")
    assert (db.graph_name, db.edge_count) == ("demo", size)
    assert "3 nodes, 3 edges" in run("\\use default")
    assert "demo" in run("\\use")


def test_schema_lists_properties_and_types(run):
    run("\\load follows.csv")
    assert "@default  weight double" in run("\\schema")


def test_a_script_may_have_spaces_in_its_name(run):
    Path("my report.uql").write_text("return $k * 2 as twice")
    run("\\param k=21")
    run("\\format csv")
    assert run("\\run my report.uql") == "twice\n42\n"
    assert run('\\run "my report.uql"').strip() == "twice\n42"
    assert run("\\param") == "$k = 21\n"


def test_timing_and_row_limit(run):
    assert run("\\timing") == "Timing is on.\n"
    assert "1 row · " in run("return 1")
    run("\\timing off")
    run("\\rows 2")
    assert run("uncollect [1, 2, 3] as n return n").endswith("3 rows (2 shown; --max-rows all shows every row)\n")
    run("\\rows all")
    assert run("uncollect [1, 2, 3] as n return n").endswith("3 rows\n")


def test_a_plugin_gets_help_until_it_is_removed(run, db):
    Path("plugin.py").write_text(PLUGIN)
    assert run("\\install plugin.py") == "Installed constant.\n"
    assert "The same [bold]number[/bold]" in run("\\help constant")
    run("\\uninstall constant")
    assert "constant" not in db.algorithms()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\\hlep", "Did you mean \\help?"),
        ("\\r", "Did you mean \\run or \\rows?"),
        ("\\zzz", "\\help lists them"),
        ("\\run", "\\run FILE"),
        ("\\demo now", "Write this as: \\demo"),
        ("\\run absent.uql", "absent.uql"),
        ("\\load absent.csv", "absent.csv"),
        ("\\install absent.py", "absent.py"),
        ("\\format xml", "table|csv|json"),
        ("\\rows 0", "above 0"),
        ("\\param k", "NAME=VALUE"),
        ("\\use sales", '"sales"'),
        ("\\help pagerank", 'Did you mean "page_rank"?'),
    ],
)
def test_mistakes_are_explained(run, text, message):
    with pytest.raises(uql.Error) as caught:
        run(text)
    assert message in str(caught.value)


@pytest.mark.parametrize("text", ["\\quit", "\\q", "exit", " Quit; ", "\\exit"])
def test_ways_to_leave(run, text):
    with pytest.raises(EOFError):
        run(text)


@pytest.mark.parametrize("name", ["", "follows.csv/history"])
def test_history_works_without_a_file(monkeypatch, name):
    monkeypatch.setenv("UQL_HISTORY", name)
    history = open_history()
    history.append_string("return 1")
    assert history.get_strings() == ["return 1"]
    assert list(open_history().load_history_strings()) == []


def test_save_moves_to_disk_and_keeps_the_graphset_plug_ins_and_loaded_files_safe(run, db):
    Path("plugin.py").write_text(PLUGIN)
    for text in ('create().graph("work")', "\\use work", "\\load follows.csv", "\\install plugin.py"):
        run(text)
    assert "From now on" in run("\\save g.uqldb")
    run('algo(constant).params().write({db: {property: "later"}})')
    with pytest.raises(uql.Error, match="was read by this connection"):
        run('export().edges("follows.csv")')
    assert "still in" in run("\\save copy.uqldb") and "as it runs" in run("\\save g.uqldb")
    for path in ("g.uqldb", "copy.uqldb"):
        with uql.connect(path, read_only=True) as stored:
            assert stored.use("work").nodes()["later"] == [42] * 3


def test_open_loses_nothing_unasked(run, db):
    run("\\load follows.csv")
    with pytest.raises(uql.Error, match="would be lost"):
        run("\\open a.uqldb")
    with pytest.raises(uql.Error, match="not a uql database"):
        run("\\open follows.csv --discard")
    assert db.edge_count == 3
    assert "Created" in run("\\open a.uqldb --discard") and db.edge_count == 0
    run("\\load follows.csv")
    run("\\open b.uqldb")
    uql.connect("a.uqldb").close()  # its lock is free again
    assert "3 nodes, 3 edges" in run("\\open a.uqldb") == run("\\open a.uqldb")


def test_a_task_prints_as_a_short_row(run):
    run("\\load follows.csv")
    header, _, row = run("algo(degree).params({limit: 2}).write()").splitlines()[1:4]
    assert header.replace("│", " ").split() == ["id", "name", "params", "status", "took", "result"]
    assert "│ degree │ limit: 2 │ done " in row and "total_degree: 6" in row and len(row) < 120
