"""A scene and its layout as a plotly figure, in plain dicts and lists."""

from __future__ import annotations

import html
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from uql_engine.arrays import Array, Floats
from uql_engine.pictures.scene import Scene

Spec = dict[str, Any]

_COLOURS = (
    *("#3b7dd8", "#f28c28", "#2fa66a", "#e0475b", "#8e62c9", "#1fb5c4"),
    *("#e5b917", "#e879b8", "#96613d", "#8dbb32", "#33478f", "#a02c6b"),
)
_GREY, _INK = "#a9b1bd", "#1f2733"
_SCORE_COLOURS = [[0, "#9cc7e8"], [0.15, "#4f8fd6"], [0.45, "#7d54bd"], [0.75, "#dc4473"], [1, "#f79424"]]
_MOST_LABELS = 30
_LONGEST_LABEL = 28


def figure(scene: Scene, places: Floats) -> Spec:
    drawing = _Drawing(scene, places)
    return {"data": drawing.group_traces() if scene.group_name else drawing.score_traces(), "layout": drawing.frame()}


def _text(text: str) -> str:
    """plotly reads tags and entities in all text."""
    return html.escape(text, quote=False)


def _label(text: str) -> str:
    return _text(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")


def _number(value: float) -> str:
    if np.isnan(value):
        return "null"
    return f"{value:,.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"


class _Drawing(Struct, dict=True):
    scene: Scene
    places: Floats

    @property
    def in_space(self) -> bool:
        return len(self.places) == 3

    @cached_property
    def shares(self) -> Floats:
        return self.scene.shares()

    @cached_property
    def diameters(self) -> Floats:
        """In pixels. Area grows with importance, and a crowded picture has smaller dots."""
        count = max(len(self.shares), 1)
        least = np.clip(70 / count**0.4, 3.5, 12)
        room = np.sqrt(24_000 / max(self.shares.sum(), 1)) * (2 if self.scene.points_are == "groups" else 1)
        most = np.clip(room, least, 70 if self.scene.points_are == "groups" else 42)
        return np.sqrt(least**2 + self.shares * (most**2 - least**2))

    @cached_property
    def line_opacity(self) -> float:
        """The more ink the lines take, the fainter they are."""
        starts, ends = self.scene.lines
        length = np.linalg.norm(self.places[:, starts] - self.places[:, ends], axis=0).sum()
        faintest = 0.015 if self.in_space else 0.2  # only in space do lines that cross add up
        return float(np.clip(30 / (1 + length) ** 0.8, faintest, 0.8))

    def score_traces(self) -> list[Spec]:
        scene, everyone = self.scene, np.arange(len(self.scene.names))
        bar = {"title": {"text": _label(scene.value_name)}, "thickness": 12, "len": 0.4, "outlinewidth": 0}
        colours = {
            "color": [value if np.isfinite(value) else None for value in scene.values[::-1].tolist()],
            "colorscale": _SCORE_COLOURS,
            "reversescale": scene.lowest_first,
            "colorbar": bar | {"y": 0.95, "yanchor": "top", "exponentformat": "e"},
        }
        return [self._lines(scene.lines, _GREY), self._dots(everyone, colours) | {"showlegend": False}]

    def group_traces(self) -> list[Spec]:
        """Each large group has a colour and an entry in the legend, which hides it at a click."""
        scene, others = self.scene, len(_COLOURS)
        slots = np.minimum(scene.groups, others)
        first, second = slots[scene.lines]
        lines, dots = [self._lines(scene.lines[:, first != second], _GREY, strength=0.7)], []
        for slot in np.unique(slots).tolist():
            colour, entry = (*_COLOURS, _GREY)[slot], {"legendgroup": str(slot)}
            sizes = scene.group_sizes[slot : None if slot == others else slot + 1]
            name = _label(scene.group_labels[slot]) if len(sizes) == 1 else f"{len(sizes):,} more"
            entry_name = f"{name}  ({sum(sizes):,} node{'' if sum(sizes) == 1 else 's'})"
            lines.append(self._lines(scene.lines[:, (first == slot) & (second == slot)], colour) | entry)
            dots.append(self._dots(np.flatnonzero(slots == slot), {"color": colour}) | entry | {"name": entry_name})
        return lines + dots

    def frame(self) -> Spec:
        title = {"text": _label(self.scene.group_name)}
        frame = {
            "font": {"family": "system-ui, sans-serif", "size": 13, "color": _INK},
            "margin": dict.fromkeys("lrtb", 8),
            "showlegend": bool(self.scene.group_name),
            "legend": {"title": title, "itemsizing": "constant", "tracegroupgap": 0, "y": 0.95},
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": "white", "bordercolor": _GREY, "font": {"color": _INK}},
        }
        if not self.in_space:
            axes = {"xaxis": {"visible": False}, "yaxis": {"visible": False, "scaleanchor": "x"}}
            return frame | axes | {"annotations": self._labels(), "dragmode": "pan"}
        axis = {"visible": False, "showspikes": False, "range": [-1.05, 1.05]}
        eye = {"x": 0.1, "y": -0.15, "z": max(0.3 + 1.15 * np.abs(self.places[1]).max(initial=0), 1.05)}
        space = {"aspectmode": "cube", "dragmode": "orbit", "camera": {"eye": eye, "up": {"x": 0, "y": 1, "z": 0}}}
        return frame | {"scene": space | {f"{name}axis": axis for name in "xyz"} | {"annotations": self._labels()}}

    def _trace(self, coordinates: Floats) -> Spec:
        rounded = np.where(np.isnan(coordinates), None, coordinates.round(4))  # type: ignore[call-overload]
        return {"type": "scatter3d" if self.in_space else "scatter"} | dict(zip("xyz", rounded.tolist(), strict=False))

    def _lines(self, lines: Array, colour: str, strength: float = 1) -> Spec:
        ends = np.full((len(self.places), lines.shape[1], 3), np.nan)  # the third breaks the line
        ends[:, :, :2] = self.places[:, lines.T]
        opacity = round(strength * self.line_opacity, 3)
        line = {"color": colour, "width": 2 if self.in_space else 1}
        style = {"mode": "lines", "line": line, "opacity": opacity, "hoverinfo": "skip", "showlegend": False}
        return self._trace(ends.reshape(len(ends), -1)) | style

    def _dots(self, points: Array, colours: Spec) -> Spec:
        points = points[::-1]  # the largest on top
        sizes = self.diameters[points].round(1)
        rim = {"color": "white", "width": 0.7}
        marker = {"size": sizes.tolist(), "opacity": 1, "line": rim} | colours
        hover = {"hoverinfo": "text", "hovertext": [self._hover(point) for point in points.tolist()]}
        return self._trace(self.places[:, points]) | {"mode": "markers", "marker": marker} | hover

    def _hover(self, point: int) -> str:
        scene = self.scene
        facts = [f"{scene.value_name}: {_number(float(scene.values[point]))}"]
        if scene.points_are == "groups":
            return f"<b>{_text(f'{scene.group_name} {scene.names[point]}')}</b><br>{facts[0]}"
        if scene.group_name:
            facts.insert(0, f"{scene.group_name}: {scene.group_labels[scene.groups[point]]}")
        return "<br>".join([f"<b>{_text(scene.names[point])}</b>", *map(_text, facts)])

    def _labels(self) -> list[Spec]:
        """The page hides a label that an earlier one covers. Each coloured group's largest node comes first."""
        scene = self.scene
        leaders = np.sort(np.unique(scene.groups, return_index=True)[1][: len(_COLOURS)]).tolist()
        points = list(dict.fromkeys([*leaders, *range(min(len(scene.names), _MOST_LABELS))]))[:_MOST_LABELS]
        return [
            dict(zip("xyz", self.places[:, point].round(4).tolist(), strict=False))
            | {"text": _label(scene.names[point]), "showarrow": False, "yanchor": "bottom"}
            | {"yshift": round(self.diameters[point] / 2) - 3, "font": {"size": round(11 + 4 * self.shares[point])}}
            for point in points
        ]
