"""Runs statements and loads files, and prints what comes of them. Scripts and the shell share this."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import uql
from uql_repl.arguments import DEFAULT_MAX_ROWS
from uql_repl.progress import ProgressDisplay
from uql_repl.tasks import Tasks, is_task_list
from uql_repl.terminal import Messages, binary_stdout, duration, takes_colour

if TYPE_CHECKING:
    from rich.console import Console

_ADVISED_OPTION = re.compile(r'\b(?:[Aa]dd|as|in|with) ([a-z_]+: (?:"[^"]*"|true|false|\d+))')


class Session:
    def __init__(
        self,
        db: uql.Connection,
        messages: Messages | None = None,
        parameters: dict[str, Any] | None = None,
        format: str = "table",
        max_rows: int = DEFAULT_MAX_ROWS,
    ) -> None:
        self.db, self.messages, self.parameters = db, messages or Messages(), dict(parameters or {})
        self.format, self.max_rows = format, max_rows
        self.timing = self.interactive = False
        self._progress = ProgressDisplay(self.db)
        self._has_printed = False
        self.tasks = Tasks(self.db, self.messages)

    @property
    def console(self) -> Console:
        """Where tables and help go. It reads no markup, and only the shell gets colour."""
        from uql_repl.tables import make_console

        return make_console(colour=self.interactive and takes_colour(sys.stdout))

    def become_interactive(self) -> None:
        self.interactive = self.timing = True
        self.messages.colour = takes_colour(sys.stderr)

    def run_text(self, text: str, file: str | None = None) -> None:
        self._print_each(self.db.run_script(text, self.parameters, file=file))

    def run_file(self, path: str) -> None:
        self._print_each(self.db.run_file(path, self.parameters))

    def run_stdin(self) -> None:
        try:
            text = sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise uql.Error(f"The piped script is not UTF-8 text (byte {error.start + 1}).") from None
        self.run_text(text, file="<stdin>")

    def load_file(self, path: str) -> None:
        try:
            self._load(lambda: self.db.load_file(path))
        except uql.Error as error:
            if option := _ADVISED_OPTION.search(error.message):
                arguments = f"{json.dumps(path, ensure_ascii=False)}, {{{option[1]}}}"
                error.message += f"\nOptions go in a statement: load().edges({arguments}), or load().nodes(...)."
            raise

    def load_demo(self) -> None:
        self._load(self.db.load_demo)

    def open(self, path: str) -> None:
        self.tasks.wait()
        with self._progress.shown():
            self.db.open(path)

    def back_up(self, path: str) -> None:
        self.tasks.wait()
        with self._progress.shown():
            self.db.backup(path)

    def _load(self, load: Callable[[], Any]) -> None:
        with self._progress.shown():
            report = load()
        message = str(report)
        self.messages.say(message)
        for warning in report.warnings:
            if warning not in message:
                self.messages.warn(warning)

    def _print_each(self, results: Iterator[uql.Result]) -> None:
        while True:
            start = time.perf_counter()
            with self._progress.shown():
                result = next(results, None)
            if result is None:
                return
            self.tasks.watch(result)
            self.print(result, duration(time.perf_counter() - start) if self.timing else "")

    def print(self, result: uql.Result, took: str = "") -> None:
        has_items = bool(result) and not (self.interactive and self.format == "table" and _is_told(result))
        if has_items:
            self._print_items(result, took)
            sys.stdout.flush()
        for message in result.messages:
            self.messages.say(message)
        for warning in result.warnings:
            self.messages.warn(warning)
        footer_has_time = has_items and self.format == "table"
        if took and not footer_has_time:
            self.messages.aside(f"Done in {took}.")
        elif self.interactive and not result and not result.messages:
            self.messages.aside("Done.")

    def _print_items(self, result: uql.Result, took: str) -> None:
        if self.format == "json":
            with binary_stdout() as file:
                result.write_json(file)
            return
        tables = result.tables()
        for table in tables:
            if self._has_printed and not (self.interactive and table is tables[0]):
                print(flush=True)
            self._has_printed = True
            if self.format == "csv":
                with binary_stdout() as file:
                    table.write_csv(file)
            else:
                self._print_table(
                    table, took if table is tables[-1] else "", is_tasks="_task" in result and is_task_list(table)
                )

    def _print_table(self, table: uql.Table, took: str, *, is_tasks: bool) -> None:
        from uql_repl.tables import print_table

        advice = r"\rows all shows every row" if self.interactive else "--max-rows all shows every row"
        print_table(self.console, table, max_rows=self.max_rows, advice=advice, took=took, is_tasks=is_tasks)


def _is_told(result: uql.Result) -> bool:
    """Tell whether the result's messages say all that its item does."""
    return bool(result.messages) and list(result) in (["_load"], ["_picture"])
