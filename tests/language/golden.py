"""Reads and runs the golden scripts. `python -m tests.language.golden` rewrites their outputs, for review.

A script is cases with a blank line between them: `#` comments, statements on lines that start with `>`, and then
what the last statement gives, a line per item. The cases of a script run in order, on the graph in `rail.uql`.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

import uql

FOLDER = Path(__file__).parent
SCRIPTS = sorted((FOLDER / "scripts").glob("*.txt"))


class Case(NamedTuple):
    heading: str
    statement: str
    output: str


def cases(script):
    for block in script.read_text(encoding="utf-8").strip().split("\n\n"):
        heading, output = re.fullmatch(r"((?:[#>].*\n)+)((?s:.*))", block + "\n").groups()
        statement = "\n".join(line[2:] for line in heading.splitlines() if line.startswith(">"))
        yield Case(heading, statement, output.rstrip("\n"))


def rail_network():
    db = uql.connect()
    db.execute_file(FOLDER / "rail.uql")
    return db


def output_of(db, statement):
    try:
        items = db.execute(statement).to_dict()
    except uql.Error as error:
        return f"{type(error).__name__} at {error.line}:{error.column}: {error.message}"
    for step in items.get("_profile", ()):
        del step["seconds"]
    return "\n".join(f"{name} = {_listed(values)}" for name, values in items.items())


def _listed(values):
    shown = [json.dumps(value, ensure_ascii=False) for value in values]
    fits = sum(map(len, shown)) < 100 or len(shown) == 1
    return f"[{', '.join(shown)}]" if fits else "[\n  " + ",\n  ".join(shown) + "]"


if __name__ == "__main__":
    for script in SCRIPTS:
        db = rail_network()
        blocks = [(case.heading + output_of(db, case.statement)).rstrip("\n") for case in cases(script)]
        script.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
