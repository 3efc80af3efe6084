"""Remakes the README's images from examples/town.csv, a made-up network of who follows whom.

Run `python -m docs.images.remake` in the project's folder. It needs the `dev` extra and Chromium.
"""

import html
import tempfile
from pathlib import Path

import uql
from tests.pictures.browser import open_page
from tests.repl.support import Terminal

IMAGES = Path(__file__).resolve().parent
DATA = "examples/town.csv"
COLUMNS, LINES = 100, 36
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 17, 16
COLOURS = {
    "default": "#dde2ea",
    "cyan": "#5ccfe6",
    "magenta": "#d9a0ff",
    "green": "#a6e07a",
    "blue": "#73b8ff",
    "brown": "#ffd173",
}


def photograph(body, name, size):
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        page.write_text(f'<meta charset="utf-8"><body style="margin: 0">{body}', "utf-8")
        open_page(page, IMAGES / name, size)


def communities():
    with uql.connect() as db:
        db.load_edges(DATA)
        page = db.algo.louvain().plot(dimensions=2).html
    frame = f'<iframe style="width: 932px; height: 620px; border: 0" srcdoc="{html.escape(page)}"></iframe>'
    photograph(frame, "communities.png", (932, 620))


def shell():
    terminal = Terminal(columns=COLUMNS, lines=LINES, UQL_HISTORY="")
    try:
        terminal.wait_for_prompt()
        terminal.run(f'load().into(@follow).edges("{DATA}")', "Done")
        terminal.run('algo(page_rank).params({order: "desc", limit: 3}) as r return r', "3 rows")
        terminal.run('n({_id == "Ada"}).re()[3].n().no_circle() as p return p limit 2', "2 rows")
        terminal.send("algo(louvain).params({")
        terminal.wait_for("resolution")
        cells = "".join(_cell(terminal.screen.buffer[y][x]) for y in range(LINES) for x in range(COLUMNS))
    finally:
        terminal.process.close(force=True)
    grid = f"display: grid; grid-template-columns: repeat({COLUMNS}, {CELL_WIDTH}px); grid-auto-rows: {CELL_HEIGHT}px"
    style = f"{grid}; padding: {MARGIN}px; background: #171b22; font: 15px/{CELL_HEIGHT}px 'DejaVu Sans Mono'"
    size = COLUMNS * CELL_WIDTH + 2 * MARGIN, LINES * CELL_HEIGHT + 2 * MARGIN
    photograph(f'<div style="{style}">{cells}</div>', "shell.png", size)


def _cell(letter):
    ink = COLOURS.get(letter.fg.removeprefix("bright"), f"#{letter.fg}")
    paper = "none" if letter.bg == "default" else f"#{letter.bg}"
    weight = "bold" if letter.bold else "normal"
    return f'<span style="color: {ink}; background: {paper}; font-weight: {weight}">{html.escape(letter.data)}</span>'


if __name__ == "__main__":
    communities()
    shell()
