"""What a picture shows. A scene is small whatever the size of the graph, and needs nothing else to be drawn."""

from __future__ import annotations

import io
import json
from typing import Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict, replace

from uql_engine.arrays import Array, Floats


class Scene(Struct, frozen=True):
    """Points stand for nodes, or for whole groups, the most important first. Lines join points."""

    names: list[str]
    values: Floats  # NaN where a point has none
    value_name: str
    lines: Array  # two rows of points
    strengths: Array  # of each line
    points_are: Literal["nodes", "groups"] = "nodes"
    lowest_first: bool = False
    group_name: str = ""  # empty where the points are in no groups
    groups: Array = field(default_factory=lambda: np.empty(0, np.uint16))  # each point's place in the next two
    group_labels: list[str] = field(default_factory=list)  # the largest first
    group_sizes: list[int] = field(default_factory=list)
    title: str = ""
    facts: list[str] = field(default_factory=list)  # about the whole result
    omissions: list[str] = field(default_factory=list)  # sentences that say what is left out

    def shares(self) -> Floats:
        """Return each point's importance, from 0 to 1."""
        values = self.values / (-2 if self.lowest_first else 2)  # halved, so that no difference overflows
        finite = values[np.isfinite(values)]
        if not len(finite) or finite.min() == finite.max():
            return np.full(len(values), 0.15)
        return np.nan_to_num(((values - finite.min()) / (finite.max() - finite.min())).clip(0, 1))

    def first(self, count: int) -> Scene:
        if count >= len(self.names):
            return self
        kept = self.lines.max(axis=0) < count
        return replace(
            self,
            names=self.names[:count],
            values=self.values[:count],
            groups=self.groups[:count],
            lines=self.lines[:, kept],
            strengths=self.strengths[kept],
            omissions=[*self.omissions, f"The limit leaves the top {count:,} of {len(self.names):,}."],
        )

    def packed(self) -> Array:
        """Return the scene as bytes. They are part of the database's format."""
        fields = asdict(self)
        columns = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        rest = {name: value for name, value in fields.items() if name not in columns}
        buffer = io.BytesIO()
        buffer.write(json.dumps(rest | {"columns": list(columns)}, separators=(",", ":")).encode() + b"\n")
        for column in columns.values():
            np.save(buffer, column, allow_pickle=False)
        return np.frombuffer(buffer.getvalue(), np.uint8)

    @classmethod
    def unpacked(cls, data: Array) -> Scene:
        buffer = io.BytesIO(data.tobytes())
        rest = json.loads(buffer.readline())
        columns = {name: np.load(buffer, allow_pickle=False) for name in rest.pop("columns")}
        return cls(**rest, **columns)
