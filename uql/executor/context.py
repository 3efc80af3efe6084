"""The state of one running statement."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from msgspec import field

from uql.executor.commits.database import Projection
from uql.planner.stages import AlgorithmSite
from uql.values.terms import Environment
from uql_engine.catalog.run import Run
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime import Job

T = TypeVar("T")


class Context(Environment):
    """`graph` is the working snapshot: it shows the statement's own writes, and nobody else sees it until the end."""

    job: Job
    projections: Mapping[str, Projection] = field(default_factory=dict)
    runs: dict[AlgorithmSite, Run] = field(default_factory=dict)
    _derived: dict[Hashable, Any] = field(default_factory=dict)

    def write(self, graph: Graph) -> None:
        self.graph = graph
        self._derived.clear()

    def remembered(self, key: Hashable, build: Callable[[], T]) -> T:
        """Keep something that was worked out from the graph, until the graph changes."""
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]
