"""The pages of `\\help`. Those of algorithms are made from their declarations."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

import uql
from uql_repl.highlighting import COLOURS, spans
from uql_repl.terminal import visible

_WIDEST = 110  # longer lines of prose are hard to read

_KEYS = {
    "Enter": "run a finished statement, or go on to the next line",
    "Alt-Enter": "go on to the next line in any case",
    "Tab": "complete",
    "Up, Ctrl-R": "go back through the history, or search it",
    "Ctrl-C": "stop a statement, or clear the input",
    "Ctrl-D": "leave",
}

FIRST_STEPS = {
    "Who matters most?": 'algo(page_rank).params({order: "desc", limit: 3}) as rank return rank',
    "Which groups are there?": "algo(louvain).params() as member, summary return member, summary",
    "How does Lou reach Ada?": 'ab().src({_id == "Lou"}).dest({_id == "Ada"}).depth(:6).shortest() as p return p',
}

STATEMENTS = {
    "Load a file": 'load().into(@friend).edges("follows.csv", {directed: false})',
    "Find nodes": "find().nodes({age > 30}) as n return n._id, n.age order by n.age desc",
    "Count by group": "find().nodes() as n group by n.team return n.team, count(n)",
    "Match paths": 'n({_id == "Ada"}).re()[:2].n() as p return p limit 10',
    "Find neighbours": 'khop().src({_id == "Ada"}).depth(:2) as n return n{*}',
    "Run an algorithm": "algo(degree).params().stream() as d where d.degree > 2 return d",
    "Keep its result": 'algo(page_rank).params().write({db: {property: "rank"}})',
    "Draw that task": 'algo_dv(page_rank).params({filename: "ranks.html"}).id(1)',
    "Add a node": 'insert().into(@default).nodes({_id: "Zoe"})',
    "Change it": 'update().nodes({_id == "Zoe"}).set({age: 28})',
    "Save the graph": 'export().graph("network.graphml")',
}


PICTURE_PARAMETERS = {
    "filename": "the page to write, ending in .html",
    "dimensions": "3 or 2",
    "limit": "draw only this many of the largest nodes",
    "title": "the heading",
    "seed": "another seed gives another layout",
    "overwrite": "true may replace a file that was loaded",
}

_PICTURE_STEPS = {
    "Run a task; its row gives its id": "algo(louvain).params().write()",
    "Draw it as a web page that works offline": 'algo_dv(louvain).params({filename: "communities.html"}).id(1)',
}


def print_page(console: Console, parts: Iterable[RenderableType]) -> None:
    for part in parts:
        console.print(part, width=min(console.width, _WIDEST))


def overview(commands: Iterable[tuple[str, str]]) -> Iterator[RenderableType]:
    yield _heading("Commands", first=True)
    yield _definitions((usage, _prose(purpose)) for usage, purpose in commands)
    yield _heading("Keys")
    yield _definitions((key, _prose(purpose)) for key, purpose in _KEYS.items())
    yield _prose("\nThere is more in `\\help statements`, `\\help algorithms` and `\\help pictures`.")


def print_examples(console: Console, examples: dict[str, str]) -> None:
    """The terminal wraps a long statement itself, so that it can be copied as one line."""
    for purpose, statement in examples.items():
        console.print(Text(f"// {purpose}", "dim"))
        console.print(_code(statement), soft_wrap=True)


def print_pictures(console: Console) -> None:
    print_examples(console, _PICTURE_STEPS)
    parameters = _definitions((name, _prose(meaning)) for name, meaning in PICTURE_PARAMETERS.items())
    print_page(console, [_heading("Parameters"), parameters])


def algorithm_list(db: uql.Connection) -> Iterator[RenderableType]:
    yield _definitions((name, _prose(db.describe(name).summary)) for name in db.algorithms())
    yield _prose("\n`\\help NAME` gives an algorithm's definition, its parameters and an example.")


def print_algorithm(console: Console, db: uql.Connection, name: str) -> None:
    print_page(console, _algorithm_page(db.describe(name)))
    console.print(Text("  ") + _code(db.example(name)), soft_wrap=True)


def _algorithm_page(algorithm: uql.Algorithm) -> Iterator[RenderableType]:
    yield _heading(algorithm.name, first=True)
    paragraphs = (" ".join(paragraph.split()) for paragraph in algorithm.description.split("\n\n"))
    yield _indented(_prose("\n\n".join(paragraphs)))
    yield _heading("Parameters")
    yield _definitions(_parameters(algorithm))
    with suppress(uql.Error):  # the result's shape may depend on a parameter that has no default
        shape = algorithm.call([]).shape
        lists = {"columns": shape.shown_columns, "statistics": shape.stats}
        yield _heading("Result")
        yield _definitions((title, _prose(", ".join(names))) for title, names in lists.items() if names)
    yield _heading("Example")


def _parameters(algorithm: uql.Algorithm) -> Iterator[tuple[str, Text]]:
    for parameter in algorithm.parameters.values():
        facts = [parameter.accepts]
        if parameter.required:
            facts.append("required")
        elif parameter.default is not None:
            facts.append(f"default {json.dumps(parameter.default, default=str)}")
        if other_names := parameter.about.names():
            facts.append(f"also named {' or '.join(other_names)}")
        lines = [_prose(parameter.about.doc), Text(visible("; ".join(facts)), "dim")]
        yield parameter.name, Text("\n").join(line for line in lines if line)


def schema_page(db: uql.Connection) -> Iterator[RenderableType]:
    for position, (kind, schemas) in enumerate(db.schema().items()):
        yield _heading(f"{kind.capitalize()} schemas", first=position == 0)
        yield _definitions((f"@{name}", _typed_names(types)) for name, types in schemas.items())


def _typed_names(types: dict[str, str]) -> Text:
    names = (Text.assemble(visible(name), (f" {type_name}", "dim")) for name, type_name in types.items())
    return Text(", ").join(names) or Text("no properties", "dim")


def _heading(title: str, *, first: bool = False) -> Text:
    return Text(("" if first else "\n") + visible(title), "bold")


def _indented(part: RenderableType) -> RenderableType:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _definitions(rows: Iterable[tuple[str, Text]]) -> RenderableType:
    grid = Grid.grid(padding=(0, 2))
    grid.add_column(style="cyan", no_wrap=True)
    grid.add_column(overflow="fold")
    for term, meaning in rows:
        grid.add_row(Text(visible(term)), meaning)
    return _indented(grid)


def _prose(text: str) -> Text:
    """Colour what stands between backquotes."""
    parts = visible(text, lines=True).split("`")
    return Text.assemble(*((part, "cyan" if position % 2 else "") for position, part in enumerate(parts)))


def _code(statement: str) -> Text:
    styles = {kind: colour.replace("ansibright", "bright_").replace("ansi", "") for kind, colour in COLOURS.items()}
    return Text.assemble(*((text, styles.get(kind, "")) for kind, text in spans(visible(statement, lines=True))))
