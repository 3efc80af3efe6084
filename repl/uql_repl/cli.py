"""The `uql` command. The database is imported only once the arguments are known to be good."""

from __future__ import annotations

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from uql_repl.arguments import STDIN, Arguments, is_script, parse_arguments
from uql_repl.interrupts import careful_interrupts
from uql_repl.terminal import Messages, say_interrupted

if TYPE_CHECKING:
    from uql_repl.session import Session

FAILED = 1
INTERRUPTED = 130  # these two are what a Unix shell reports after SIGINT and SIGPIPE
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    atexit.register(gc.freeze)  # a last collection would add a tenth to a short run
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with careful_interrupts():
            return _run(arguments)
    except KeyboardInterrupt:
        say_interrupted()
        return INTERRUPTED
    except OSError as error:  # from stdout: a closed pipe, a full disk
        _discard_output()
        if error.errno == errno.EPIPE or f"(os error {errno.EPIPE})" in str(error):  # Polars sets no errno
            return PIPE_CLOSED
        print(f"Error: {error.strerror or error}.", file=sys.stderr)
        return FAILED


def _run(arguments: Arguments) -> int:
    import uql
    from uql_repl.session import Session

    messages = Messages()
    try:
        db = uql.connect(
            arguments.db,
            read_only=arguments.read_only,
            threads=arguments.threads,
            output_dir=arguments.output_dir,
            cluster=arguments.cluster,
        )
    except uql.Error as error:
        messages.error(error)
        return FAILED
    session = Session(db, messages, dict(arguments.param), arguments.format, arguments.max_rows)
    with db, session.tasks:
        try:
            _run_inputs(session, arguments)
        except uql.Error as error:
            messages.error(error)
            return FAILED
    return FAILED if session.tasks.any_failed and not session.interactive else 0


def _run_inputs(session: Session, arguments: Arguments) -> None:
    if arguments.graph is not None:
        session.db.use(arguments.graph)
    for path in arguments.plugin:
        session.db.install_algorithm(path)
    if arguments.demo:
        session.load_demo()
    for path in arguments.files:
        if path == STDIN:
            session.run_stdin()
        elif is_script(path):
            session.run_file(path)
        else:
            session.load_file(path)
    for text in arguments.command:
        session.run_text(text, file="<command>")
    if arguments.has_statements and not arguments.interactive:
        return
    if sys.stdin.isatty():
        from uql_repl.shell import Shell

        Shell(session).run()
    else:
        session.run_stdin()


def _discard_output() -> None:
    """Python flushes stdout as it exits, which would fail once more, and loudly."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
