"""Runs the real `uql` command: through pipes, or on a pseudo-terminal whose screen is emulated."""

import os
import subprocess
import sys
import time

import pexpect
import pyte

COMMAND = [sys.executable, "-m", "uql_repl"]
PATIENCE = 60  # seconds; it only keeps a broken test from hanging
ENTER, TAB, UP, CTRL_C, CTRL_D, CTRL_R, ALT_ENTER = "\r", "\t", "\x1b[A", "\x03", "\x04", "\x12", "\x1b\r"

PLUGIN = '''
from uql import GraphView, Output, Shape, algorithm

@algorithm(Shape({"answer": int}))
def constant(graph: GraphView, *, value: int = 42) -> Output:
    """The same [bold]number[/bold] for every node."""
    return Output({"answer": [value] * graph.node_count})
'''


def piped(*arguments, stdin=b""):
    done = subprocess.run([*COMMAND, *arguments], input=stdin, capture_output=True, timeout=PATIENCE)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


class Terminal:
    def __init__(self, *arguments, columns=100, lines=50, **environment):
        self.screen = pyte.Screen(columns, lines)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        inherited = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS", "LINES")}
        environment = inherited | {"TERM": "xterm-256color", "PYTHONUTF8": "1"} | environment
        self.process = pexpect.spawn(
            COMMAND[0], [*COMMAND[1:], *arguments], env=environment, dimensions=(lines, columns)
        )
        self.process.delaybeforesend = None
        self.screen.write_process_input = self.process.send  # answers the shell's question about the cursor

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
    def cursor_line(self):
        return self.screen.display[self.screen.cursor.y][: self.screen.cursor.x]

    def send(self, keys):
        self.process.send(keys)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline and self._read(), f"The screen shows:\n{self.text}"

    def wait_for(self, text):
        """Where a line wraps depends on the length of the paths in it, so spaces do not count."""
        self.wait_until(lambda: "".join(text.split()) in "".join(self.text.split()))

    def wait_for_prompt(self):
        self.wait_until(lambda: self.cursor_line == "uql> " and " nodes, " in self.screen.display[-1])

    def run(self, statement, expected):
        self.send(statement + ENTER)
        self.wait_for(expected)
        self.wait_for_prompt()

    def colour_of(self, text):
        row, line = next((row, line) for row, line in enumerate(self.screen.display) if text in line)
        return self.screen.buffer[row][line.index(text)].fg

    def exit_status(self):
        deadline = time.monotonic() + PATIENCE
        while self._read():
            assert time.monotonic() < deadline, f"The screen shows:\n{self.text}"
        return self.process.wait()

    def _read(self):
        try:
            data = self.process.read_nonblocking(65536, timeout=0.1)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True
