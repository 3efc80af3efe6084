"""Reads back what a page draws, from its text alone."""

import html
import json
import re
from pathlib import Path

import polars as pl

import uql


def connected(edges, path=None):
    db = uql.connect(path)
    db.load_edges(pl.DataFrame([(str(a), str(b)) for a, b in edges], schema=["src", "dst"], orient="row"))
    return db


def drawn_task(db, name, params="", look="", write=""):
    (task,) = db.execute(f"algo({name}).params({params}).write({write})")["_task"]
    (row,) = db.execute(f"algo_dv({name}).params({look}).id({task['id']})")["_picture"]
    return Drawn(Path(row["file"]).read_text("utf-8"))


class Drawn:
    def __init__(self, page):
        self.figure = json.loads(re.search(r"const figure = (.*);\n", page[page.rindex("<script>") :])[1])
        self.note = html.unescape(re.search(r'id="omissions">(.*?)</p>', page)[1])
        self.places, self.sizes, self.facts, self.legend = {}, {}, {}, {}
        for trace in self._traces("markers"):
            for place, size, text in zip(_places(trace), trace["marker"]["size"], trace["hovertext"], strict=True):
                name, *facts = map(html.unescape, text[3:].replace("</b>", "", 1).split("<br>"))
                self.places[name], self.sizes[name] = place, size
                self.facts[name] = dict(fact.split(": ", 1) for fact in facts)
                self.legend.setdefault(trace.get("name"), set()).add(name)

    @property
    def names(self):
        return set(self.places)

    @property
    def lines(self):
        at = {place: name for name, place in self.places.items()}
        ends = [at[place] for trace in self._traces("lines") for place in _places(trace) if place[0] is not None]
        return {frozenset(pair) for pair in zip(ends[::2], ends[1::2], strict=True)}

    def _traces(self, mode):
        return [trace for trace in self.figure["data"] if trace["mode"] == mode]


def pairs(edges):
    return {frozenset(map(str, edge)) for edge in edges if edge[0] != edge[1]}


def _places(trace):
    return zip(*(trace[axis] for axis in "xyz" if axis in trace), strict=True)
