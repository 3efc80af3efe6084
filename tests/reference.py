"""Writes docs/algorithm-reference.md from the algorithms' declarations: `python -m tests.reference`."""

import json
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import uql

PAGE = Path(__file__).parent.parent / "docs" / "algorithm-reference.md"
FAMILIES = {
    "centrality": "Centrality",
    "community": "Communities",
    "connectivity": "Structure",
    "paths": "Paths",
    "similarity": "Similarity",
    "embeddings": "Walks and embeddings",
}
OPENING = """# Algorithm reference

<!-- Made from the declarations by `python -m tests.reference`. Edit those, not this page. -->

[Algorithms](algorithms.md) explains the ways of running and the conventions that they share. The examples run on
the demo graph, which `uql --demo` or this call loads:

```python
db.load_demo()
```"""


def page():
    db = uql.connect()
    declared = (db.describe(name) for name in db.algorithms())
    algorithms = sorted((each for each in declared if not each.is_plugin), key=_place)
    parameters = [each.parameters.values() for each in algorithms]
    shared = [
        parameter for parameter in parameters[0] if sum(parameter in own for own in parameters) > len(parameters) * 0.9
    ]
    parts = [OPENING, "Every algorithm also takes:", _parameters(shared)]
    families = [(FAMILIES[family], list(members)) for family, members in groupby(algorithms, _family)]
    links = [
        (title, ", ".join(f"[{each.name}](#{each.name.lower()})" for each in members)) for title, members in families
    ]
    parts.insert(1, _table(("Family", "Algorithms"), links))
    for title, members in families:
        parts.append(f"## {title}")
        for algorithm in members:
            own = [parameter for parameter in algorithm.parameters.values() if parameter not in shared]
            parts += [f"### {algorithm.name}", algorithm.description, _parameters(own), _results(db, algorithm)]
            parts.append(f"```uql\n{db.example(algorithm.name)}\n```")
    return "\n\n".join(filter(None, parts)) + "\n"


def _family(algorithm):
    return algorithm.function.__module__.split(".")[-2]


def _place(algorithm):
    return list(FAMILIES).index(_family(algorithm)), algorithm.name.lower()


def _parameters(parameters):
    def row(parameter):
        default = (
            "required" if parameter.required else "" if parameter.default is None else f"`{parameter.shown_default}`"
        )
        return _names([parameter.name, *parameter.about.names()]), parameter.accepts, default, parameter.about.doc

    return _table(("Parameter", "Takes", "Default", "Meaning"), list(map(row, parameters)))


def _results(db, algorithm):
    """The usual result, and then each other that one choice of a parameter gives."""
    example = db.execute(f"return {algorithm.example or '{}'} as given").to_dict()["given"][0]
    try:
        given = {}
        algorithm.call([])
    except uql.Error:
        given = example
    choices = [{name: choice} for name, parameter in algorithm.parameters.items() for choice in parameter.choices]
    results = {}
    for choice in [{}, *choices]:
        with suppress(uql.ArgumentError):
            shape = algorithm.call([algorithm.argument(*pair) for pair in (given | choice).items()]).shape
            cells = tuple(map(_names, (shape.shown_columns, shape.stats, shape.files, shape.writebacks)))
            results.setdefault(cells, _names(f"{name}: {json.dumps(value)}" for name, value in choice.items()))
    rows = [(choice or "by default", *cells) for cells, choice in results.items()]
    heading = ("Result", "Columns", "Statistics", "`file` keys", "`db` keys")
    return _table(heading, rows) if len(rows) > 1 else _table(heading[1:], list(results))


def _names(names):
    return ", ".join(f"`{name}`" for name in names)


def _table(heading, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]]) if rows else ""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
