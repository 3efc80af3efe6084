"""A whole database as the keys and values of a store, and back."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from uql.executor.commits.database import Database, Graphset, Projection
from uql.executor.tasks.rows import abandoned
from uql_engine.errors import FileError
from uql_engine.graph.additions import Addition, with_additions
from uql_engine.storage.graphs import graph_of, graph_values
from uql_engine.storage.pieces import Key
from uql_engine.storage.store import Store, save_copy


class _Read(NamedTuple):
    """A database, and what it was read from."""

    database: Database
    values: Mapping[Key, Any]
    journal: Sequence[str]

    def leads_to(self, values: Mapping[Key, Any], journal: Sequence[str]) -> bool:
        """Tell whether only the journal has grown since."""
        is_same = len(values) == len(self.values) and all(values.get(key) is old for key, old in self.values.items())
        return is_same and journal[: len(self.journal)] == self.journal


class Storage:
    def __init__(self, folder: Path, *, read_only: bool) -> None:
        self.folder, self.read_only = folder, read_only
        self._store = Store(folder, read_only=read_only)
        self._last_read = _Read(Database(), {}, [])

    def read(self) -> Database:
        """A writer calls this on opening, when no task can be running. A reader goes on from what it last read."""
        values, journal, last = self._store.values, self._store.journal, self._last_read
        if last.leads_to(values, journal):
            database = _replayed(last.database, journal[len(last.journal) :])
        else:
            database = _replayed(_database_of(values, last.database), journal)
        if self.read_only:
            self._last_read = _Read(database, values, journal)
        elif (tasks := abandoned(database.tasks)) != database.tasks:
            database = database.with_tasks(tasks)
            with suppress(FileError):  # for readers, who would take these tasks for ours
                self.save(database)
        return database

    def refresh(self) -> int:
        """Take in the writer's commits. Return a number that changes whenever there were any."""
        return self._store.refresh()

    def save(self, database: Database, *, with_adjacency: bool = False) -> None:
        self._store.save(_values_of(database, with_adjacency))

    def save_addition(self, graphset_id: int, addition: Addition) -> bool:
        """Commit an addition to what was last saved, or return False if it is time to `save` the whole."""
        return self._store.append(json.dumps((graphset_id, *addition)))

    def has_writer(self) -> bool:
        return not self.read_only or self._store.has_writer()

    def close(self) -> None:
        self._store.close()


def back_up(database: Database, folder: Path) -> None:
    save_copy(_values_of(database.with_tasks(abandoned(database.tasks)), with_adjacency=True), folder)


def _values_of(database: Database, with_adjacency: bool) -> dict[Key, Any]:
    values: dict[Key, Any] = {("task", number): row for number, row in database.tasks.items()}
    values |= {("scene", number): scene for number, scene in database.scenes.items()}
    listed = []
    for graphset in database.graphsets.values():
        fields = {"id": graphset.id, "name": graphset.name, "description": graphset.description}
        listed.append(fields | {"projections": list(graphset.projections)})
        values |= {("projection", graphset.id, name): each.stored for name, each in graphset.projections.items()}
        for key, value in graph_values(graphset.graph, with_adjacency=with_adjacency).items():
            values["graph", graphset.id, *key] = value
    values["database",] = {"graphsets": listed, "next_id": database.next_id, "next_task": database.next_task}
    return values


def _replayed(database: Database, journal: Sequence[str]) -> Database:
    for graphset_id, entries in groupby(map(json.loads, journal), itemgetter(0)):
        additions = [Addition(*entry[1:]) for entry in entries]
        database = database.with_graph(graphset_id, with_additions(database.graphsets[graphset_id].graph, additions))
    return database


def _database_of(values: Mapping[Key, Any], earlier: Database) -> Database:
    def projection(graphset_id: int, name: str) -> Projection:
        """One that is unchanged stays, and so does what it keeps."""
        stored, graphset = Projection(**values["projection", graphset_id, name]), earlier.graphsets.get(graphset_id)
        return graphset.projections[name] if graphset and graphset.projections.get(name) == stored else stored

    graphs: dict[int | str, dict[Key, Any]] = defaultdict(dict)
    for key, value in values.items():
        if key[0] == "graph":
            graphs[key[1]][key[2:]] = value
    head = values["database",]
    graphsets = {
        each["id"]: Graphset(
            each["id"],
            each["name"],
            each["description"],
            graph_of(graphs[each["id"]]),
            {name: projection(each["id"], name) for name in each["projections"]},
        )
        for each in head["graphsets"]
    }
    tasks = dict(sorted((row["id"], row) for key, row in values.items() if key[0] == "task"))
    scenes = {int(key[1]): scene for key, scene in values.items() if key[0] == "scene"}
    return Database(graphsets, head["next_id"], tasks, head["next_task"], scenes)
