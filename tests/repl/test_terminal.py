"""Drives the real shell through a pseudo-terminal, and reads its screen."""

import sys
from pathlib import Path

import pytest

from tests.repl.support import ALT_ENTER, CTRL_C, CTRL_D, CTRL_R, ENTER, PLUGIN, TAB, UP, Terminal

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

SLOW = 'algo(betweenness_centrality).params().write({db: {property: "b"}})'


@pytest.fixture
def start():
    started = []

    def start(*arguments, prompts=True, **settings):
        started.append(terminal := Terminal(*arguments, **settings))
        if prompts:
            terminal.wait_for_prompt()
        return terminal

    yield start
    for terminal in started:
        terminal.process.close(force=True)


@pytest.fixture
def grid():
    """A graph on which exact betweenness takes minutes."""
    side = 400
    edges = (f"{node},{node + step}\n" for node in range(side * side - side) for step in (1, side))
    Path("grid.csv").write_text("src,dst\n" + "".join(edges))
    return "grid.csv"


def test_a_first_visit(start):
    shell = start()
    assert "in memory only" in shell.text
    assert "default · 0 nodes, 0 edges" in shell.screen.display[-1]
    shell.run("\\demo", "Three things to try")
    assert " 0 nodes" not in shell.screen.display[-1]
    shell.run('return "done" as word', "1 row")
    assert (shell.colour_of("return"), shell.colour_of('"done"')) == ("magenta", "green")
    shell.send(CTRL_D)
    assert shell.exit_status() == 0


def test_completion(start):
    shell = start("follows.csv")
    shell.send("algo(page_r")
    shell.wait_for("How much of its time a random surfer")
    shell.send(f"{TAB}).par{TAB}{{ord{TAB}")
    shell.wait_for("desc")
    shell.send(TAB + TAB)
    shell.wait_until(lambda: shell.cursor_line.endswith('{order: "desc"'))
    shell.run(f"{ENTER}, limit: 1}}) as r ret{TAB}r._i{TAB}", "1 row")
    assert 'uql> algo(page_rank).params({order: "desc", limit: 1}) as r return r._id\n' in shell.text
    assert "│ Cy " in shell.text


def test_a_statement_of_several_lines(start):
    shell = start("follows.csv")
    shell.send("find().nodes({" + ENTER)
    shell.wait_for("a quote or bracket is open")
    shell.send('_id != "a;"}) as n' + ENTER)
    shell.wait_for("; or an empty line runs it")
    shell.run(f"return n._id{ALT_ENTER}limit 2", "2 rows")
    assert 'uql> find().nodes({\n...>   _id != "a;"}) as n\n...> return n._id\n...> limit 2\n╭' in shell.text


def test_an_error_points_at_its_cause_and_the_shell_goes_on(start):
    shell = start()
    shell.run("algo(degre).params() as d return d", 'Did you mean "degree"?')
    assert "line 1, column 6" in shell.text
    assert "\n  algo(degre).params() as d return d\n       ^^^^^\n" in shell.text
    shell.send("never run")
    shell.wait_for("never run")
    shell.send(CTRL_C)
    shell.wait_for_prompt()
    shell.run("return 6 * 7", "42")
    assert shell.text.count("Error") == 1


def test_a_run_that_did_not_converge_warns_each_time(start):
    shell = start("--demo")
    for rounds in (1, 2):
        shell.run(f"algo(page_rank).params({{max_iterations: {rounds}, limit: 1}})", f"max_iterations ({rounds})")
    assert shell.text.count("Warning: page_rank stopped") == 2


def test_ctrl_c_stops_a_long_algorithm_and_keeps_the_data(start, grid):
    shell = start(grid)
    shell.send(SLOW + ENTER)
    shell.wait_for("%  ")
    shell.send(CTRL_C)
    shell.wait_for("Interrupted")
    shell.wait_for_prompt()
    assert "Ctrl-C stops" not in shell.text
    shell.run("find().edges() as e return count(e)", "319200")
    shell.run("find().nodes() as n return n.b", 'property "b"')


def test_a_first_compile_says_so_and_can_be_interrupted(start, grid, folder):
    shell = start(grid, NUMBA_CACHE_DIR=str(folder / "cache"))
    shell.send(SLOW + ENTER)
    shell.wait_for("compiling")
    shell.send(CTRL_C)
    shell.wait_for("Interrupted")
    shell.wait_for_prompt()
    assert "Traceback" not in shell.text


def test_ctrl_c_never_leaves_a_module_half_imported(start):
    Path("slow.py").write_text("import time\nprint('importing')\ntime.sleep(0.5)\nprint('imported whole')")
    Path("plugin.py").write_text(PLUGIN.replace("    return", "    import slow\n    slow.time.sleep(600)\n    return"))
    shell = start("--plugin", "plugin.py", "follows.csv")
    shell.send("algo(constant).params()" + ENTER)
    shell.wait_for("importing")
    shell.send(CTRL_C)
    shell.wait_for("Interrupted")
    assert "imported whole" in shell.text


def test_the_status_bar_follows_a_background_task(start, grid):
    shell = start(grid, columns=120)
    shell.run(f"exec task {SLOW}", "running betweenness_centrality (task 1)")
    shell.run("stop().task(1)", "Task 1 (betweenness_centrality) was stopped.")
    assert "running" not in shell.screen.display[-1]
    shell.run(f"exec task {SLOW}", "running betweenness_centrality (task 2)")
    shell.send(CTRL_D)
    shell.wait_for("Waiting for betweenness_centrality (task 2)")
    shell.send(CTRL_C)
    assert shell.exit_status() == 130


def test_history_is_private_and_outlives_the_shell(start):
    first = start()
    first.run("return 1111 * 3", "3333")
    first.run("return 2222 * 2", "4444")
    first.send("exit" + ENTER)
    assert first.exit_status() == 0
    assert Path(".history").stat().st_mode & 0o077 == 0
    second = start()
    second.send(UP + UP)
    second.wait_for("uql> return 2222 * 2")
    second.send(CTRL_R + "1111")
    second.wait_for("return 1111 * 3")
    second.run(ENTER, "3333")


def test_data_cannot_drive_the_terminal(start):
    Path("odd.csv").write_text("src,dst,note\x1b]0;taken\x07\nA\x1b]0;taken\x07,B\x9b2J,1\n")
    shell = start("odd.csv", lines=80)
    for output in ("table", "csv", "json"):
        shell.run(f"\\format {output}", f"is {output}")
        shell.run(f"find().nodes() as n return n._id as in_{output}, n._uuid + 700 as u", "702")
    shell.run("\\schema", "Edge schemas")
    shell.send("find().edges({not")
    shell.wait_for("on edges")
    assert shell.text.count(r"A\u001b]0;taken\u0007") == 3
    assert b"\x1b]0;" not in shell.raw and "\x9b".encode() not in shell.raw


def test_a_script_on_a_terminal_has_no_banner_or_colour(start):
    script = start("-c", "return 1 as one; return nope", prompts=False)
    assert script.exit_status() == 1
    assert "memory" not in script.text and "│ one │" in script.text
    assert b"\x1b" not in script.raw


def test_ctrl_c_ends_a_script(start, grid):
    script = start(grid, "-c", SLOW, prompts=False)
    script.wait_for("%  ")
    script.send(CTRL_C)
    assert script.exit_status() == 130
    assert "Traceback" not in script.text


def test_a_saved_graph_opens_by_its_name_and_a_query_without_return_gets_a_hint(start):
    first = start("follows.csv")
    first.run("\\save g.uqldb", "From now on")
    first.send(CTRL_D)
    assert first.exit_status() == 0
    second = start("g.uqldb")
    assert "memory" not in second.text and "g.uqldb · default · 3 nodes" in second.screen.display[-1]
    second.run("algo(degree).params().write();", "1 row")
    assert "To see" not in second.text
    second.run("find().nodes() as n;", "To see what a query finds")
