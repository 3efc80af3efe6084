"""The command line's arguments, and the values that the shell's commands share with it."""

from __future__ import annotations

import argparse
import json
import math
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

FORMATS = ("table", "csv", "json")
DEFAULT_MAX_ROWS = 100
STDIN = "-"

_EXAMPLES = """examples:
  uql                            open the shell, or run piped input as a script
  uql follows.csv                load a file, then open the shell
  uql follows.csv report.uql     load a file, run a script and exit
  uql graph.uqldb                open a stored database (--db also creates one)
  uql --demo --format csv --param k=3 \\
      -c 'algo(degree).params({limit: $k}) as d return d'

exit status: 0, 1 if a statement or a load failed, 2 for wrong usage"""


class Arguments(argparse.Namespace):
    files: list[str]
    command: list[str]
    param: list[tuple[str, Any]]
    plugin: list[str]
    interactive: bool
    demo: bool
    db: str | None
    read_only: bool
    graph: str | None
    format: str
    max_rows: int
    output_dir: str | None
    threads: int | None
    cluster: str | None

    @property
    def has_statements(self) -> bool:
        return bool(self.command) or any(map(is_script, self.files))


def parse_arguments(argv: Sequence[str] | None) -> Arguments:
    """Exit with status 2 if they are wrong."""
    arguments = Arguments()
    _parser().parse_intermixed_args(argv, arguments)
    first = Path(arguments.files[0] if arguments.files else "").expanduser()
    if arguments.db is None and first.suffix == ".uqldb":
        arguments.db = arguments.files.pop(0)
    return arguments


def is_script(path: str) -> bool:
    return path == STDIN or path.lower().endswith(".uql")


def parameter(text: str) -> tuple[str, Any]:
    """Read `name=value`. The value is JSON if it can be, and otherwise text."""
    match = re.fullmatch(r"\$?(\w+)\s*=(.*)", text, re.DOTALL)
    if match is None:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, such as k=5, not {text!r}")
    name, value = match.groups()
    try:
        return name, json.loads(value, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError):
        return name, value


def row_limit(text: str) -> int:
    return sys.maxsize if text == "all" else _positive(text)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _positive(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,17}", text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _existing(path: str) -> str:
    """Find a mistyped name before any slow load. Patterns and URLs are left for the loader to judge."""
    if path != STDIN and not re.search(r"[*?\[]|://", path) and not Path(path).expanduser().exists():
        raise argparse.ArgumentTypeError(f"there is no file {path!r}")
    return path


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print(name_and_version())
        parser.exit()


def name_and_version() -> str:
    from importlib.metadata import version

    return f"uql {version('uql-graph')}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="uql",
        usage="%(prog)s [options] [FILE ...]",
        description="An embedded graph database and analytics engine.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")

    add = parser.add_argument_group("input").add_argument
    add("files", nargs="*", type=_existing, metavar="FILE", help="data to load and .uql scripts to run, in order")
    add("-c", "--command", action="append", default=[], metavar="TEXT", help="statements to run after the files")
    add("--param", action="append", default=[], type=parameter, metavar="NAME=VALUE", help="bind $NAME to JSON or text")
    add("--plugin", action="append", default=[], type=_existing, metavar="FILE", help="install a file's algorithms")
    add("--demo", action="store_true", help="load a small sample graph first")
    add("-i", "--interactive", action="store_true", help="open the shell after the statements")

    add = parser.add_argument_group("database").add_argument
    add("--db", metavar="PATH", help="the database to open (default: one in memory)")
    add("--read-only", action="store_true", help="only read it, which works beside its writer")
    add("--graph", metavar="NAME", help="the graphset to start in")
    add("--threads", type=_positive, metavar="N", help="threads for algorithms (default: one per core)")
    add("--cluster", metavar="ADDRESS", help="a trusted Dask scheduler to run background tasks on")

    add = parser.add_argument_group("output").add_argument
    add("--format", choices=FORMATS, default="table", help="how results print (default: table)")
    add(
        "--max-rows",
        type=row_limit,
        default=DEFAULT_MAX_ROWS,
        metavar="N|all",
        help="shorten tables longer than this (default: %(default)s)",
    )
    add("--output-dir", metavar="DIR", help="where statements may write files (default: here)")
    return parser
