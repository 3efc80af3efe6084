"""Runs the examples of the manual, each page in an empty folder."""

import re
import shutil
from pathlib import Path

import pytest

import uql
from tests import reference
from uql.planner.calls import function_names

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|uql)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.filterwarnings("ignore::uql.Warning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_on_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    script = tmp_path / "page.py"
    scope = {"db": uql.connect(), "uql": uql, "__name__": "page"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "uql":
            scope["db"].execute(code).to_dict()
        else:
            script.write_text(code, "utf-8")
            exec(compile(code, script, "exec", dont_inherit=True), scope)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([\w./-]+\.\w+)?(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {name}#{anchor}"


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_paths_that_a_page_names_exist(page):
    paths = re.findall(r"`((?:uql|engine|grammar|repl|tests)/[\w./]+)`", (ROOT / "docs" / page).read_text("utf-8"))
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []


def test_the_language_page_lists_every_function():
    listed = set(re.findall(r"`(\w+)[`(]", (ROOT / "docs" / "language.md").read_text("utf-8")))
    assert set(function_names()) <= listed


def test_other_tools_are_mapped_to_algorithms_and_parameters_that_exist():
    db, page = uql.connect(), (ROOT / "docs" / "other-tools.md").read_text("utf-8")
    rows = re.findall(r"^\|[^|]+\| `(\w+)` \|(.*)", page, re.MULTILINE)
    assert len(rows) > 70
    for name, notes in rows:
        algorithm = db.describe(name)
        for given in re.findall(r"`(\{.*?\})`", notes):
            for key, value in db.execute(f"return {given} as given")["given"][0].items():
                assert algorithm.argument(key, value).value == value


def test_the_algorithm_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run: python -m tests.reference"
