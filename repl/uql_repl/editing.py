"""What Enter and Tab do at the prompt."""

from __future__ import annotations

from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.filters import is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from uql import language
from uql_repl.context import Context, Frame, ends_value
from uql_repl.tokens import LONGEST_ANALYSED, Token, last_statement, tokenize

_SEARCHES = frozenset({"find", "n", "ab", "autonet", "khop", "spread", "subgraph", "algo"})
_WRITES = frozenset({"insert", "upsert", "update", "delete"})
_PREFIXES = ("explain", "profile", "debug")
_NEVER_LAST = frozenset({"into", "overwrite"})


def is_ready(text: str) -> bool:
    """Tell whether Enter should run the text, or start another line of it.

    A query waits for its `return`. A `;` or an empty line runs whatever has its quotes and brackets closed.
    """
    if text.lstrip().startswith("\\"):
        return True
    if not language.is_complete(text):
        return False
    tokens = last_statement(text)
    if not tokens or not text.rpartition("\n")[2].strip():
        return True
    frame = Context(tokens).frame
    if not ends_value(tokens[-1]):
        return False
    if frame.returns or tokens[0].word in _PREFIXES:
        return True
    if not frame.clause and frame.chain and tokens[-1].text == ")":
        names = [link.name for link in frame.chain]
        if _lacks_method(names):
            return False
        if names[0] == "algo":  # on its own, it needs no return
            return True
    return not _only_reads(tokens, frame)


def lacks_return(text: str) -> bool:
    """Tell whether a statement that ran only read, and gave nothing back."""
    tokens = last_statement(text.rstrip("; \n"))
    frame = Context(tokens).frame
    is_lone_algo = frame.heads == {"algo"} and not any(token.word == "as" for token in tokens)
    return _only_reads(tokens, frame) and not (frame.returns or is_lone_algo or tokens[0].word in _PREFIXES)


def _only_reads(tokens: list[Token], frame: Frame) -> bool:
    reads = bool(frame.heads & _SEARCHES or frame.clause)
    return reads and not any(token.kind == "name" and token.word in _WRITES for token in tokens)


def _lacks_method(names: list[str]) -> bool:
    if names[0] in ("update", "alter"):
        return "set" not in names
    if names[0] == "algo_dv":
        return "id" not in names
    return names[-1] in _NEVER_LAST or (len(names) == 1 and names[0] != "algo" and names[0] in language.METHODS)


def key_hint(text: str) -> str:
    """Say why a statement has gone on to another line, and how to get out of it."""
    if "\n" not in text or len(text) > LONGEST_ANALYSED:
        return "Tab completes · Ctrl-R searches · Ctrl-D leaves"
    if not language.is_complete(text):
        return "a quote or bracket is open · Ctrl-C clears"
    return "Enter runs it" if is_ready(text.rstrip()) else "unfinished · ; or an empty line runs it"


def indentation(text: str) -> str:
    """Return the indent of a line that follows `text`: a step for each line that left a bracket open."""
    opened_on: list[int] = []
    for token in tokenize(text):
        if token.kind == "open_string":
            return ""
        if token.text in ("(", "[", "{"):
            opened_on.append(text.rfind("\n", 0, token.start))
        elif token.text in (")", "]", "}"):
            del opened_on[-1:]
    return "  " * len(set(opened_on))


def key_bindings() -> KeyBindings:
    keys = KeyBindings()
    keys.add("enter", filter=~is_searching)(_enter)
    keys.add("escape", "enter", filter=~is_searching)(_new_line)
    keys.add("tab", filter=~is_searching)(_tab)
    return keys


def _enter(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if buffer.complete_state and buffer.complete_state.current_completion:
        buffer.complete_state = None
    elif is_ready(buffer.text):
        buffer.text = buffer.text.rstrip()
        buffer.validate_and_handle()
    else:
        _new_line(event)


def _new_line(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    buffer.insert_text("\n" + indentation(buffer.document.text_before_cursor))


def _tab(event: KeyPressEvent) -> None:
    """Take a lone completion at once, so that the next key need not wait for the menu; step through several."""
    buffer = event.current_buffer
    if buffer.complete_state and len(buffer.complete_state.completions) > 1:
        buffer.complete_next()
        return
    completions = list(buffer.completer.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
    if len(completions) == 1:
        buffer.apply_completion(completions[0])
    elif completions:
        buffer.start_completion(select_first=True)
