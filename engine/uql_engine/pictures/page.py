"""One self-contained HTML page for a scene."""

from __future__ import annotations

import html
import json
from functools import cached_property
from importlib.resources import files
from string import Template
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from uql_engine.errors import ArgumentError, Error, unknown_name
from uql_engine.formats.writing import OutputFolder
from uql_engine.pictures.figure import Spec, figure
from uql_engine.pictures.layout import layout
from uql_engine.pictures.scene import Scene


class Look(Struct, frozen=True):
    dimensions: int = 3
    limit: int = -1
    seed: int = 0
    title: str = ""

    @classmethod
    def of(cls, given: dict[str, Any], others: tuple[str, ...] = ()) -> Look:
        """Check the options, apart from the `others`. Null stands for the default."""
        names = cls.__struct_fields__
        for name in given:
            if name not in (*names, *others):
                raise unknown_name("parameter", name, [*names, *others], "A picture has")
        look = cls(**{name: given[name] for name in names if given.get(name) is not None})
        if type(look.dimensions) is not int or look.dimensions not in (2, 3):
            raise ArgumentError('"dimensions" takes 2 or 3.')
        if type(look.limit) is not int or (look.limit < 1 and look.limit != -1):
            raise ArgumentError('"limit" takes an integer of 1 or more, or -1 for no limit.')
        if type(look.seed) is not int or look.seed < 0:
            raise ArgumentError('"seed" takes an integer of 0 or more.')
        if not isinstance(look.title, str):
            raise ArgumentError('"title" takes text.')
        return look


class Page:
    def __init__(self, scene: Scene, look: Look) -> None:
        self._plotly = _plotly_script()
        scene = replace(scene, title=look.title or scene.title or "graph")
        self.scene, self._look = scene if look.limit < 0 else scene.first(look.limit), look

    @cached_property
    def figure(self) -> Spec:
        return figure(self.scene, layout(self.scene, self._look.dimensions, self._look.seed))

    @property
    def note(self) -> str:
        return " ".join(self.scene.omissions) if self.scene.names else "The result has no nodes."

    def text(self) -> str:
        scene = self.scene
        guide = [
            f"Size: {scene.value_name}{', lowest largest' if scene.lowest_first else ''}",
            f"drag to {'turn' if self._look.dimensions == 3 else 'move'}, scroll to zoom, hover for names",
        ]
        texts = {"title": scene.title, "facts": " · ".join(scene.facts), "omissions": self.note}
        return Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
            {name: html.escape(text) for name, text in (texts | {"guide": " · ".join(guide)}).items()},
            plotly=self._plotly,
            figure=json.dumps(self.figure, separators=(",", ":")).replace("<", r"\u003c"),  # nothing may end the script
        )

    def write(self, folder: OutputFolder, name: str, *, overwrite: bool = False) -> None:
        if not name.lower().endswith((".html", ".htm")):
            raise ArgumentError(f'A picture is a web page, so its name ends in .html, which "{name}" does not.')

        def fill(draft: Any) -> None:
            draft.write_text(self.text(), encoding="utf-8", errors="replace")

        folder.publish([(name, fill)], overwrite=overwrite)


def _plotly_script() -> str:
    try:
        from plotly.offline import get_plotlyjs
    except ImportError as error:
        raise Error('Pictures need plotly: pip install "uql-graph[viz]"') from error
    return get_plotlyjs()
