"""Finds algorithms by name. A built-in one is imported on first use, which keeps start-up short."""

from __future__ import annotations

import importlib
import os
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from uql_engine import algorithms
from uql_engine.catalog import plugins
from uql_engine.catalog.declaration import Algorithm
from uql_engine.errors import ArgumentError, PluginError, UnknownNameError, unknown_name
from uql_engine.runtime import current_job

ENTRY_POINT_GROUP = "uql.algorithms"
# What other tools call an algorithm, where the nearest spelling among ours would mislead.
_USUAL_NAMES = {
    "wcc components weakly_connected_components": '"connected_component"',
    "scc strongly_connected_components": '"connected_component" with cc_type: 2',
    "bfs dfs": '"traverse"',
    "dijkstra bellman_ford": '"sssp" or "shortest_path"',
    "label_propagation cdlp": '"lpa"',
    "jaccard cosine": '"similarity"',
    "triangles": '"triangle_counting"',
    "lcc": '"clustering_coefficient"',
    "kcore core_number": '"k_core"',
    "minimum_spanning_tree": '"mst"',
    "communities": '"leiden" or "louvain"',
}


class Registry:
    """The built-in algorithms, those installed here, and those that packages offer. Names match in any letter case."""

    def __init__(self) -> None:
        self.installed: Mapping[str, Algorithm] = {}  # replaced on each change, so that plans can tell

    def names(self) -> list[str]:
        return sorted({*_built_in_modules(), *self.installed, *self._offered})

    def get(self, name: str) -> Algorithm:
        key = _key(name)
        if key in _built_in_modules():
            return getattr(importlib.import_module(_built_in_modules()[key]), key)
        if key in self.installed:
            return self.installed[key]
        if key not in self._offered:
            for ours in (ours for theirs, ours in _USUAL_NAMES.items() if key in theirs.split()):
                raise UnknownNameError(f'There is no algorithm "{name}". Did you mean {ours}?')
            raise unknown_name("algorithm", name, self.names())
        entry = self._offered[key]
        with plugins.contained(f"The plug-in {entry.name} ({entry.value})", PluginError):
            loaded = entry.load()
        plugin = plugins.checked(replace(loaded, name=entry.name) if isinstance(loaded, Algorithm) else loaded)
        self.installed = {**self.installed, key: plugin}
        return plugin

    def all(self) -> list[Algorithm]:
        """A package's plug-in that does not load is left out, with a warning."""
        found = []
        for name in self.names():
            try:
                found.append(self.get(name))
            except PluginError as error:
                current_job().warn(error.message)
        return found

    def install(self, plugin: Any) -> list[str]:
        """Install an algorithm or a file of them, in place of any plug-ins with the same names."""
        is_file = isinstance(plugin, str | os.PathLike)
        declared = plugins.algorithms_in_file(Path(plugin).expanduser()) if is_file else [plugin]
        added = [plugins.checked(each) for each in declared]
        for each in added:
            if each.name.lower() in _built_in_modules():
                raise PluginError(f'"{each.name}" is a built-in algorithm. Give the plug-in another name.')
        self.installed = {**self.installed, **{each.name.lower(): each for each in added}}
        return [each.name for each in added]

    def remove(self, name: str) -> None:
        key = _key(name)
        if key in _built_in_modules():
            raise PluginError(f'"{name}" is a built-in algorithm, so it cannot be removed.')
        if key not in self.installed and key not in self._offered:
            raise unknown_name("plug-in", name, [*self.installed, *self._offered])
        self._offered.pop(key, None)
        self.installed = {other: kept for other, kept in self.installed.items() if other != key}

    @cached_property
    def _offered(self) -> dict[str, Any]:
        from importlib.metadata import entry_points  # slow, and most statements never need it

        return {entry.name.lower(): entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def _key(name: Any) -> str:
    if not isinstance(name, str):
        raise ArgumentError(f"An algorithm's name is text, not a value of type {type(name).__name__}.")
    return name.lower()


@cache
def _built_in_modules() -> dict[str, str]:
    files = Path(algorithms.__file__).parent.glob("*/[!_]*.py")
    return {file.stem: f"{algorithms.__name__}.{file.parent.name}.{file.stem}" for file in files}
