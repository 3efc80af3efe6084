"""Works out where in a statement its text ends: in which brackets, of which call, in which chain and clause."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct, field

from uql_repl.tokens import NOTHING, Token

_CLAUSE_WORDS = frozenset({"where", "with", "return", "uncollect", "group", "order", "skip", "limit", "batch"})


class Link(Struct):
    """One call of a chain. `argument` is the first name or text in its brackets, such as an algorithm or a schema."""

    name: str
    argument: str = ""


class Frame(Struct):
    """The inside of one pair of brackets, or the statement itself."""

    bracket: str = ""
    start: int = 0  # where the bracket stands
    holds_clauses: bool = False
    owner: list[Link] = field(default_factory=list)  # for a call's brackets: its chain, ending with that call
    chain: list[Link] = field(default_factory=list)  # the latest chain written directly inside
    heads: set[str] = field(default_factory=set)  # the first names of all those chains
    clause: str = ""  # the keyword of the clause being written; "" in a chain
    returns: bool = False
    position: int = 0  # how many commas have gone by
    key: str | None = None  # in an object, the key whose value is being written
    keys: set[str] = field(default_factory=set)


class Context:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.frames = [Frame(holds_clauses=True)]
        self._seen = [NOTHING] * 3
        for token in tokens:
            self._take(token)
            self._seen.append(token)

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def before(self, distance: int = 1) -> Token:
        """Return the last token, or one of the two before it."""
        return self._seen[-distance]

    def enclosing_call(self) -> tuple[list[Link], list[Frame]]:
        """Return the chain of the innermost open call, and the frames from that call's brackets inwards."""
        for depth in reversed(range(len(self.frames))):
            if self.frames[depth].owner:
                return self.frames[depth].owner, self.frames[depth:]
        return [], []

    def _take(self, token: Token) -> None:
        frame = self.frame
        if token.text == "(" and self.before().kind == "name":
            self._open_call(token)
        elif token.text in ("(", "[", "{"):
            is_subquery = token.text == "{" and self.before().word == "call"
            self.frames.append(Frame(token.text, token.start, holds_clauses=is_subquery))
        elif token.text in (")", "]", "}"):
            del self.frames[max(len(self.frames) - 1, 1) :]
        elif token.text == ",":
            frame.key, frame.position = None, frame.position + 1
        elif token.text == ":" and frame.bracket == "{":
            frame.key = self.before().unquoted
            frame.keys.add(frame.key)
        elif token.kind == "keyword" and token.word in _CLAUSE_WORDS:
            frame.clause = token.word
            frame.returns |= token.word == "return"
        elif token.kind in ("name", "string") and frame.owner and not frame.owner[-1].argument:
            frame.owner[-1].argument = token.unquoted

    def _open_call(self, bracket: Token) -> None:
        frame, link = self.frame, Link(self.before().word)
        if self.before(2).text == ".":
            frame.chain = [*frame.chain, link]
        else:
            frame.chain = [link]
            if ends_value(self.before(2)):  # two values never touch, so a new clause has begun
                frame.clause = ""
        frame.heads.add(frame.chain[0].name)
        self.frames.append(Frame("(", bracket.start, owner=frame.chain))


def ends_value(token: Token) -> bool:
    """Tell whether an expression or a clause can end with this token."""
    if token.kind == "keyword":
        return token.word in ("true", "false", "null", "end", "asc", "desc")
    return token.kind != "mark" or token.text in (")", "]", "}", "@")
