"""The interactive shell: a prompt, and a loop that no error or Ctrl-C can end."""

from __future__ import annotations

import asyncio
import traceback
from collections.abc import Iterator
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples, fragment_list_width
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style
from rich.text import Text

import uql
from uql_repl.arguments import name_and_version
from uql_repl.commands import complete_command, graph_size, is_command, run_command
from uql_repl.completion import complete_statement
from uql_repl.editing import key_bindings, key_hint, lacks_return
from uql_repl.highlighting import COLOURS, Highlighter
from uql_repl.history import open_history
from uql_repl.session import Session
from uql_repl.terminal import say_interrupted, visible
from uql_repl.tokens import LONGEST_ANALYSED

_TASK_POLL_SECONDS = 0.5
_STYLE = COLOURS | {
    "prompt": "ansicyan bold",
    "prompt-continuation": "ansibrightblack",
    "bottom-toolbar": "noreverse bg:#444444 #e4e4e4",
    "running": "#ffd75f",
    "completion-menu": "bg:#303030 #e4e4e4",
    "completion-menu.completion.current": "noreverse bg:#005f87 #ffffff bold",
    "completion-menu.meta.completion": "bg:#303030 #9e9e9e",
    "completion-menu.meta.completion.current": "bg:#005f87 #e4e4e4",
    "scrollbar.background": "bg:#303030",
    "scrollbar.button": "bg:#808080",
}


class Shell:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._prompt: PromptSession[str] = PromptSession(
            [("class:prompt", "uql> ")],
            prompt_continuation="...> ",
            multiline=True,
            key_bindings=key_bindings(),
            lexer=Highlighter(),
            completer=_Completer(session),
            history=open_history(),
            auto_suggest=AutoSuggestFromHistory(),
            search_ignore_case=True,
            enable_open_in_editor=True,
            enable_suspend=True,
            tempfile_suffix=".uql",
            bottom_toolbar=self._status_bar,
            style=Style.from_dict(_STYLE),
            output=create_output(always_prefer_tty=True),
        )

    def run(self) -> None:
        self._session.become_interactive()
        self._greet()
        while True:
            try:
                self._session.tasks.announce(self._session.tasks.take_ended())
                self._run(self._prompt.prompt(pre_run=self._start_watching))
            except KeyboardInterrupt:
                continue
            except EOFError:
                return

    def _greet(self) -> None:
        db, console = self._session.db, self._session.console
        place = (
            visible(str(db.path))
            if db.path
            else r"in memory only: the graph is gone when you leave, unless you \save it"
        )
        console.print(Text.assemble((name_and_version(), "bold"), f" · {place}"))
        first = (r"\schema", " describes the graph") if db.node_count else (r"\demo", " loads a sample graph")
        console.print(Text.assemble((first[0], "cyan"), first[1], ", ", (r"\help", "cyan"), " shows the rest.\n"))

    def _run(self, text: str) -> None:
        messages = self._session.messages
        if not text.strip():
            return
        try:
            if is_command(text):
                run_command(self._session, text)
            else:
                self._session.run_text(text)
                if len(text) <= LONGEST_ANALYSED and lacks_return(text):
                    messages.aside("To see what a query finds, end it with return, as in: find().nodes() as n return n")
        except uql.Error as error:
            messages.error(error)
        except KeyboardInterrupt:
            say_interrupted()
        except (EOFError, BrokenPipeError):
            raise
        except Exception:  # a graph in memory must outlive a fault in uql or in a plug-in
            messages.error(uql.Error(f"Something unexpected went wrong.\n{traceback.format_exc().rstrip()}"))
        messages.say("")

    def _status_bar(self) -> StyleAndTextTuples:
        db, tasks = self._session.db, self._session.tasks
        bar: StyleAndTextTuples = [("bold", f" {visible(db.graph_name)}"), ("", f" · {graph_size(db)}")]
        if db.path:
            bar.insert(0, ("", f" {visible(db.path.name)} ·"))
        if tasks.running:
            bar.append(("class:running", f" · running {visible(str(tasks))}"))
        hint = key_hint(self._prompt.default_buffer.text)
        gap = self._prompt.output.get_size().columns - fragment_list_width(bar) - len(hint) - 1
        return [*bar, ("", " " * gap + hint)] if gap > 1 else bar

    def _start_watching(self) -> None:
        self._prompt.app.create_background_task(self._watch_tasks())

    async def _watch_tasks(self) -> None:
        tasks = self._session.tasks
        while tasks.running:
            await asyncio.sleep(_TASK_POLL_SECONDS)
            if ended := tasks.take_ended():
                await run_in_terminal(partial(tasks.announce, ended))


class _Completer(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        db, text = self._session.db, document.text_before_cursor
        if not complete_event.completion_requested and not _invites_menu(document):
            return
        if text.lstrip().startswith("\\"):
            offer = complete_command(db, text)
        else:
            offer = complete_statement(db, text, self._session.parameters)
        for each in offer.suggestions:
            description = visible(each.description).replace("`", "")
            yield Completion(each.text or each.name, -offer.length, visible(each.name), description)


def _invites_menu(document: Document) -> bool:
    """Unasked, the menu opens only at the end of a word, or where a name must follow."""
    before = document.text_before_cursor
    if len(before) > LONGEST_ANALYSED or document.current_char.isalnum():
        return False
    return before[-1:].isalnum() or before.endswith((*"._@$\\/\"'", "algo(", "algo_dv(", ".id(", "({", ": "))
