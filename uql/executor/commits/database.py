"""One immutable state of a whole database: its graphsets, and the records of its tasks."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from uql_engine.errors import ArgumentError, DataError, unknown_name
from uql_engine.graph.column import Growable
from uql_engine.graph.keeper import Keeper
from uql_engine.graph.schema import DEFAULT, LONGEST_NAME
from uql_engine.graph.snapshot import Graph

if TYPE_CHECKING:
    from uql_engine.cluster.file_graph import FileGraphKeeper

MOST_TASK_RECORDS = 1000


class Projection(Struct, frozen=True, dict=True):
    """Filters as the text that was typed, empty where there is none, and the values of their parameters as JSON.

    A projection of edge files has `files` instead: their patterns and options, as JSON.
    """

    node_filter: str = ""
    edge_filter: str = ""
    parameters: str = "{}"
    files: str = ""

    @cached_property
    def keeper(self) -> Keeper:
        """Not a field: the fields are what is stored."""
        return Keeper()

    @cached_property
    def file_keeper(self) -> FileGraphKeeper:
        from uql_engine.cluster.file_graph import FileGraphKeeper  # the readers take a while to import

        return FileGraphKeeper()

    @cached_property
    def stored(self) -> dict[str, Any]:
        return asdict(self)


class Graphset(Struct, frozen=True):
    """`id` survives renaming, and is never used again."""

    id: int
    name: str
    description: str = ""
    graph: Graph = field(default_factory=Graph)
    projections: Mapping[str, Projection] = field(default_factory=dict)


class Database(Struct, frozen=True):
    graphsets: Mapping[int, Graphset] = field(default_factory=lambda: {0: Graphset(0, DEFAULT)})
    next_id: int = 1
    tasks: Mapping[int, dict[str, Any]] = field(default_factory=dict)  # rows, by id
    next_task: int = 1
    scenes: Mapping[int, Growable] = field(default_factory=dict)  # packed, for the pictures of tasks

    def named(self, name: str) -> Graphset:
        for graphset in self.graphsets.values():
            if graphset.name == name:
                return graphset
        raise unknown_name("graphset", name, (graphset.name for graphset in self.graphsets.values()))

    def with_graphset(self, graphset: Graphset) -> Database:
        """Add a graphset, or replace the one with its id."""
        name = graphset.name
        if not re.fullmatch(rf"[^\W\d_]\w{{0,{LONGEST_NAME - 1}}}", name):
            rule = f"has 1 to {LONGEST_NAME} letters, digits and _, and starts with a letter"
            raise ArgumentError(f'The graphset name "{name}" is not allowed: a name {rule}.')
        if any(other.name == name and other.id != graphset.id for other in self.graphsets.values()):
            raise DataError(f'The graphset "{name}" already exists.')
        graphsets = {**self.graphsets, graphset.id: graphset}
        return replace(self, graphsets=graphsets, next_id=max(self.next_id, graphset.id + 1))

    def with_graph(self, graphset_id: int, graph: Graph) -> Database:
        graphset = replace(self.graphsets[graphset_id], graph=graph.tidied())
        return replace(self, graphsets={**self.graphsets, graphset_id: graphset})

    def without(self, graphset: Graphset) -> Database:
        return replace(self, graphsets={key: kept for key, kept in self.graphsets.items() if key != graphset.id})

    def with_tasks(self, tasks: Mapping[int, dict[str, Any]]) -> Database:
        return replace(self, tasks=tasks, scenes={key: kept for key, kept in self.scenes.items() if key in tasks})

    def with_task(self, row: dict[str, Any], scene: Growable | None = None) -> Database:
        """Add or replace a task's row. Past the limit, the oldest is forgotten."""
        tasks = {**self.tasks, row["id"]: row}
        if len(tasks) > MOST_TASK_RECORDS:
            del tasks[min(tasks.keys() - {row["id"]})]
        scenes = self.scenes if scene is None else {**self.scenes, row["id"]: scene}
        return replace(self, scenes=scenes, next_task=max(self.next_task, row["id"] + 1)).with_tasks(tasks)
