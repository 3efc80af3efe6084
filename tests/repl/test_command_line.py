import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.repl.support import COMMAND, PATIENCE, PLUGIN, piped
from uql_repl.arguments import parameter

DOCS = Path(__file__).parents[2] / "docs" / "shell.md"
MANY_ROWS = f"uncollect {list(range(300))} as a uncollect {list(range(300))} as b with a * b as c return a, b, c"


def test_files_load_and_run_in_order_and_commands_come_last(cli):
    Path("count.uql").write_text("find().nodes() as n return count(n) as nodes")
    arguments = ["-c", "return 1 as last", "count.uql", "follows.csv", "--format", "json", "count.uql"]
    status, out, err = cli(*arguments)
    assert (status, out.splitlines()) == (0, ['{"nodes":[0]}', '{"nodes":[3]}', '{"last":[1]}'])
    assert err.startswith("Loaded 3 directed edges")


def test_json_has_a_line_for_each_statement_that_returns_something(cli):
    script = 'insert().into(@default).nodes({_id: "A"}); find().nodes() as n return n._id as id; return "é" as e'
    _, out, _ = cli("--format", "json", "-c", script)
    assert [json.loads(line) for line in out.splitlines()] == [{"id": ["A"]}, {"e": ["é"]}]


def test_csv_keeps_full_precision_and_parts_tables_with_an_empty_line(cli):
    _, out, _ = cli("--format", "csv", "-c", 'return 1 / 3 as third, "a,b" as t; return "=1+1" as formula')
    assert out == 'third,t\n0.3333333333333333,"a,b"\n\nformula\n\'=1+1\n'


def test_a_failed_statement_ends_the_script_and_gives_its_place(cli):
    Path("report.uql").write_text("return 1 as a;\n// next\nalgo(degre).params() as d return d;\nreturn 2 as b")
    status, out, err = cli("--format", "csv", "report.uql")
    assert (status, out) == (1, "a\n1\n")
    assert err.startswith('report.uql:3:6: There is no algorithm "degre". Did you mean "degree"?')


@pytest.mark.parametrize(
    "wrong",
    [
        "--format xml",
        "--threads 0",
        "--threads x",
        "--param k",
        "--max-rows -1",
        "--nope",
        "absent.csv",
        "--plugin a.py",
    ],
)
def test_wrong_usage_exits_with_2_before_anything_runs(cli, wrong):
    status, out, err = cli("-c", "return 1", *wrong.split())
    assert (status, out) == (2, "")
    assert wrong.split()[-1] in err


def test_an_unknown_graphset_fails(cli):
    status, _, err = cli("--graph", "sales", "-c", "return 1")
    assert status == 1 and '"sales"' in err


@pytest.mark.parametrize(
    ("written", "value"),
    [("5", 5), ("0.5", 0.5), ("Ann", "Ann"), ('"5"', "5"), ("007", "007"), ("NaN", "NaN"), ("1e999", "1e999"),
     ('["a", 1]', ["a", 1]), ("a=b", "a=b"), ("", ""), ("null", None)],
)  # fmt: skip
def test_a_parameter_is_json_or_else_text(written, value):
    assert parameter(f"k={written}") == ("k", value)


def test_parameters_reach_statements(cli):
    _, out, _ = cli("--param", "k=5", "--param", "who=Ann", "--format", "csv", "-c", "return $k + 1 as k, $who as who")
    assert out == "k,who\n6,Ann\n"


def test_files_are_written_under_the_output_folder(cli):
    Path("out").mkdir()
    cli("follows.csv", "--output-dir", "out", "-c", 'algo(degree).params().write({file: {filename: "d.csv"}})')
    assert Path("out/d.csv").read_text().split() == ["Ann,2", "Bob,2", "Cy,2"]


def test_a_plugin_is_installed_before_the_statements(cli):
    Path("plugin.py").write_text(PLUGIN)
    statement = "algo(constant).params() as c return sum(c.answer) as total"
    assert cli("--plugin", "plugin.py", "follows.csv", "--format", "csv", "-c", statement)[:2] == (0, "total\n126\n")


def test_a_script_waits_for_its_background_tasks_and_fails_with_them(cli):
    Path("plugin.py").write_text(
        PLUGIN.replace("    return", "    __import__('time').sleep(0.5)\n    1 / value\n    return")
    )
    task = 'exec task algo(constant).params({value: $v}).write({file: {filename: "c.csv"}})'
    status, _, err = cli("--plugin", "plugin.py", "follows.csv", "--param", "v=0", "-c", task)
    assert status == 1 and "Task 1 (constant) failed" in err
    status, _, err = cli("--plugin", "plugin.py", "follows.csv", "--param", "v=7", "-c", task)
    assert status == 0 and Path("c.csv").read_text().startswith("Ann,7")


def test_warnings_go_to_stderr(cli):
    statement = "algo(page_rank).params({max_iterations: 1}) as r return r"
    status, out, err = cli("--demo", "--format", "json", "-c", statement)
    assert status == 0 and list(json.loads(out)) == ["r"]
    assert "Warning: " in err


def test_piped_input_is_a_script_with_no_banner_or_colour():
    status, out, err = piped("follows.csv", stdin=b'\xef\xbb\xbf// a comment; still\nreturn "a;b" as t;\nreturn nope')
    assert status == 1
    assert out.count("a;b") == 1 and out.startswith("╭")
    assert "\n<stdin>:3:8: " in err
    assert "\x1b" not in out + err


def test_piped_input_that_is_not_text_is_refused():
    assert piped(stdin=b"return '\xff'") == (1, "", "Error: The piped script is not UTF-8 text (byte 9).\n")


@pytest.mark.parametrize("output", ["csv", "json", "table"])
def test_a_closed_pipe_ends_the_run_quietly(output):
    command = [*COMMAND, "--format", output, "-c", MANY_ROWS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait(PATIENCE)) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_an_error():
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*COMMAND, "--format", "csv", "-c", MANY_ROWS], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr.startswith(b"Error: No space left")


@pytest.mark.parametrize(
    ("arguments", "printed", "unwanted"),
    [
        (["--help"], "usage: uql", {"uql", "numpy", "polars", "rich", "prompt_toolkit"}),
        (["--version"], "uql 0.", {"uql", "numpy", "polars", "rich", "prompt_toolkit"}),
        (["--format", "csv", "-c", "return 1 as a"], "a\n1", {"rich", "prompt_toolkit", "numba"}),
        (["--format", "json", "-c", "return 1 as a"], '{"a"', {"rich", "prompt_toolkit", "numba"}),
    ],
)
def test_only_what_is_needed_is_imported(arguments, printed, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith(printed)
    assert "uql_repl.cli" in imported and not imported & unwanted


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_the_examples_in_the_docs_run_and_print_what_is_shown():
    blocks = re.findall(r"```sh\n(.*?)```\s*(?:```text\n(.*?)```)?", DOCS.read_text(), re.DOTALL)
    assert blocks
    for commands, shown in blocks:
        script = f'uql() {{ "{sys.executable}" -m uql_repl "$@"; }}\n{commands}'
        done = subprocess.run(["sh", "-ec", script], input="", capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        assert shown in done.stdout


@pytest.mark.parametrize(
    "content", [b"Giver,Taker\nAnn,Bob\n", b"src,dst\nZo\xeb,Bob\n", b"src,dst\nAnn,Bob\nCy\n", b"a;b,c\na;d,c\n"]
)
def test_a_file_that_needs_an_option_gets_a_statement_that_loads_it(cli, content):
    Path("odd.csv").write_bytes(content)
    status, _, err = cli("odd.csv", "-c", "return 1")
    assert status == 1
    assert cli("-c", re.search(r"in a statement: (.*), or", err)[1])[0] == 0
