"""The shell's backslash commands. Each is declared once, with its help and its completions."""

from __future__ import annotations

import argparse
import difflib
import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

import uql
from uql import language
from uql_repl import help as pages
from uql_repl import suggestions
from uql_repl.arguments import FORMATS, parameter, row_limit
from uql_repl.session import Session
from uql_repl.suggestions import Offer, Suggestion, described, matching
from uql_repl.terminal import counted

Action = Callable[[Session, str], None]
Completer = Callable[[uql.Connection, str], Offer]

_BARE_WORDS = {"help": "help", "?": "help", "exit": "quit", "quit": "quit"}
_DISCARD = " --discard"
_TOPICS = {"algorithms": "list the algorithms", "statements": "the language by example", "pictures": "draw a result"}


class Command(Struct, frozen=True):
    name: str
    argument: str  # as the help shows it: in square brackets if it is optional
    action: Action
    complete: Completer | None

    @property
    def usage(self) -> str:
        return f"\\{self.name} {self.argument}".rstrip()

    @property
    def purpose(self) -> str:
        return self.action.__doc__ or ""


COMMANDS: dict[str, Command] = {}


def is_command(text: str) -> bool:
    return text.lstrip().startswith("\\") or _trimmed(text).lower() in _BARE_WORDS


def run_command(session: Session, text: str) -> None:
    """Raise EOFError if the command is to leave."""
    name, *rest = _trimmed(text).removeprefix("\\").split(maxsplit=1) or ["help"]
    command, argument = _find(_BARE_WORDS.get(name.lower(), name.lower())), "".join(rest)
    if not command.argument.startswith("[") and bool(argument) != bool(command.argument):
        raise uql.Error(f"Write this as: {command.usage}")
    try:
        command.action(session, argument)
    except argparse.ArgumentTypeError as error:
        raise uql.Error(f"{command.usage}: {error}.") from None


def complete_command(db: uql.Connection, text: str) -> Offer:
    name, space, argument = text.lstrip().partition(" ")
    if not space:
        names = (Suggestion(f"\\{each.name}", each.purpose) for each in COMMANDS.values())
        return Offer(len(name), matching(names, name))
    command = COMMANDS.get(name[1:].lower())
    return command.complete(db, argument.lstrip().lstrip("\"'")) if command and command.complete else Offer(0, [])


def graph_size(db: uql.Connection) -> str:
    return f"{counted(db.node_count, 'node')}, {counted(db.edge_count, 'edge')}"


def _trimmed(text: str) -> str:
    return text.strip().rstrip("; ")


def _find(name: str) -> Command:
    """A command may be shortened to any start that is its alone."""
    starting = [known for known in COMMANDS if known.startswith(name)]
    if name in COMMANDS or len(starting) == 1:
        return COMMANDS.get(name) or COMMANDS[starting[0]]
    near = " or ".join(f"\\{known}" for known in starting or difflib.get_close_matches(name, COMMANDS, n=1))
    raise uql.Error(f"There is no command \\{name}. " + (f"Did you mean {near}?" if near else "\\help lists them."))


def _command(name: str, argument: str = "", complete: Completer | None = None) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        COMMANDS[name] = Command(name, argument, action, complete)
        return action

    return register


def _one_of(candidates: Callable[[uql.Connection], Iterable[Suggestion]]) -> Completer:
    return lambda db, typed: Offer(len(typed), matching(candidates(db), typed))


def _words(*words: str) -> Completer:
    return _one_of(lambda _: map(Suggestion, words))


def _files(suffix: str = "") -> Completer:
    return lambda _, typed: suggestions.files(typed, suffix)


def _choice(argument: str, choices: tuple[str, ...]) -> str:
    if argument.lower() not in choices:
        raise argparse.ArgumentTypeError(f"{argument!r} is not one of these")
    return argument.lower()


def _unquoted(argument: str) -> str:
    return argument[1:-1] if argument[0] in "\"'" and argument.endswith(argument[0]) else argument


def _path(argument: str) -> str:
    path = _unquoted(argument)
    return str(Path.home()) + path[1:] if path.startswith("~/") else path


@_command("help", "[TOPIC]", _one_of(lambda db: [*described(_TOPICS), *suggestions.algorithms(db)]))
def _help(session: Session, topic: str) -> None:
    """show this page, or explain an algorithm"""
    console, topic = session.console, topic.lower().removeprefix("\\")
    if not topic or topic in COMMANDS:
        pages.print_page(console, pages.overview((each.usage, each.purpose) for each in COMMANDS.values()))
    elif topic in ("algorithms", "algo"):
        pages.print_page(console, pages.algorithm_list(session.db))
    elif topic in ("pictures", "algo_dv"):
        pages.print_pictures(console)
    elif topic in ("statements", *language.METHODS, *language.KEYWORDS) and topic not in session.db.algorithms():
        pages.print_examples(console, pages.STATEMENTS)
    else:
        pages.print_algorithm(console, session.db, topic)


@_command("demo")
def _demo(session: Session, _: str) -> None:
    """load a small sample graph"""
    if session.db.node_count:  # the sample must not get mixed into the user's data
        if "demo" not in (each.name for each in suggestions.graphsets(session.db)):
            session.db.execute('create().graph("demo", "A small sample graph")')
        earlier = session.db.graph_name
        session.db.use("demo")
        if earlier != "demo":
            session.messages.say(f'Now in the graphset "demo". \\use {earlier} goes back to your data.')
    if not session.db.node_count:
        session.load_demo()
    session.messages.say("\nThree things to try:")
    pages.print_examples(session.console, pages.FIRST_STEPS)


@_command("load", "FILE", _files())
def _load(session: Session, argument: str) -> None:
    """load a data file"""
    session.load_file(_path(argument))


@_command("open", "PATH", _files("/"))
def _open(session: Session, argument: str) -> None:
    """open a database on disk, or create one"""
    db, path = session.db, argument.removesuffix(_DISCARD).rstrip()
    if db.path is None and path == argument and any(db.execute("show().graph()")["_graph"]["totalNodes"]):
        raise uql.Error(
            f"The graph in memory would be lost. \\save PATH keeps it, and \\open {path}{_DISCARD} does not."
        )
    verb = "Opened" if Path(_path(path)).exists() else "Created"
    session.open(_path(path))
    session.messages.say(f'{verb} "{db.path}": {graph_size(db)}.')


@_command("save", "PATH", _files("/"))
def _save(session: Session, argument: str) -> None:
    """move the database from memory to disk, or copy a stored one"""
    db, path = session.db, _path(argument)
    if db.path == Path(path).resolve():
        session.messages.say("Every statement is saved there as it runs.")
        return
    session.back_up(path)
    if db.path is not None:
        session.messages.say(f'Copied to "{path}". You are still in "{db.path}".')
        return
    graphset = db.graph_name
    session.open(path)
    db.use(graphset)
    session.messages.say(f'Saved to "{db.path}". From now on, every statement is saved there as it runs.')


@_command("run", "FILE", _files(".uql"))
def _run(session: Session, argument: str) -> None:
    """run a script"""
    session.run_file(_path(argument))


@_command("schema")
def _schema(session: Session, _: str) -> None:
    """list the schemas and their properties"""
    pages.print_page(session.console, pages.schema_page(session.db))


@_command("use", "[GRAPHSET]", _one_of(suggestions.graphsets))
def _use(session: Session, name: str) -> None:
    """switch to a graphset, or list them"""
    if not name:
        session.run_text("show().graph()")
        return
    session.db.use(_unquoted(name))
    session.messages.say(f'Now in the graphset "{session.db.graph_name}": {graph_size(session.db)}.')


@_command("param", "[NAME=VALUE]")
def _param(session: Session, argument: str) -> None:
    """bind $NAME to JSON or text, or list what is bound"""
    bound = session.parameters
    if argument:
        name, value = parameter(argument)
        session.parameters[name] = value
        bound = {name: value}
    lines = [f"${name} = {json.dumps(value, ensure_ascii=False)}" for name, value in bound.items()]
    session.messages.say("\n".join(lines) or "No parameters are bound.")


@_command("install", "FILE", _files(".py"))
def _install(session: Session, argument: str) -> None:
    """run a Python file, and install its algorithms"""
    session.messages.say(f"Installed {', '.join(session.db.install_algorithm(_path(argument)))}.")


@_command("uninstall", "ALGORITHM", _one_of(suggestions.algorithms))
def _uninstall(session: Session, name: str) -> None:
    """remove an installed algorithm"""
    session.db.remove_algorithm(name)
    session.messages.say(f"Removed {name}.")


@_command("format", f"[{'|'.join(FORMATS)}]", _words(*FORMATS))
def _format(session: Session, argument: str) -> None:
    """choose how results print"""
    session.format = _choice(argument or session.format, FORMATS)
    session.messages.say(f"The format is {session.format}.")


@_command("rows", "[N|all]", _words("all"))
def _rows(session: Session, argument: str) -> None:
    """shorten tables longer than this"""
    session.max_rows = row_limit(argument) if argument else session.max_rows
    limit = "any length" if session.max_rows == sys.maxsize else f"up to {counted(session.max_rows, 'row')}"
    session.messages.say(f"Tables of {limit} are shown whole.")


@_command("timing", "[on|off]", _words("on", "off"))
def _timing(session: Session, argument: str) -> None:
    """show or hide how long statements take"""
    session.timing = _choice(argument, ("on", "off")) == "on" if argument else not session.timing
    session.messages.say(f"Timing is {'on' if session.timing else 'off'}.")


@_command("quit")
def _quit(session: Session, _: str) -> None:
    """leave"""
    raise EOFError
