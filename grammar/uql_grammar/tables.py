"""The parser's LALR tables. They take a while to work out, so that is done when the package is built.

Where those do not fit the grammar or this version of Lark, they are made on first use and kept beside the bytecode.
"""

from __future__ import annotations

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import lark

from uql_grammar.builder import Builder

_FOLDER = Path(__file__).parent
_OPTIONS: dict[str, Any] = {
    "start": "statement",
    "parser": "lalr",
    "keep_all_tokens": True,
    "maybe_placeholders": False,
}


@cache
def lalr_parser() -> lark.Lark:
    if (built := _FOLDER / _file_name()).is_file():
        with built.open("rb") as file:
            return lark.Lark.load(file)
    kept = _FOLDER / "__pycache__" / "uql.tables"  # a pickle, so not in Lark's default, the shared temp folder
    return lark.Lark(_grammar(), transformer=Builder(), cache=str(kept), **_OPTIONS)


def write_tables(folder: Path) -> None:
    """Put the tables into a copy of this package, in place of any older ones."""
    for older in folder.glob("*.tables"):
        older.unlink()
    parser = lark.Lark(_grammar(), transformer=Builder(), **_OPTIONS)
    with (folder / _file_name()).open("wb") as file:
        parser.save(file)


def _grammar() -> str:
    return (_FOLDER / "uql.lark").read_text(encoding="utf-8")


def _file_name() -> str:
    digest = hashlib.sha256(f"{lark.__version__} {_OPTIONS} {_grammar()}".encode())
    return f"{digest.hexdigest()[:16]}.tables"
