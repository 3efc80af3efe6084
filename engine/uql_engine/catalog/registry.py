"""Finds algorithms by name. A built-in one is imported on first use, which keeps start-up short."""

from __future__ import annotations

import importlib
from functools import cache
from pathlib import Path

from uql_engine import algorithms
from uql_engine.catalog.declaration import Algorithm
from uql_engine.errors import unknown_name


class Registry:
    """Names match in any letter case."""

    def names(self) -> list[str]:
        return sorted(_built_in_modules())

    def get(self, name: str) -> Algorithm:
        if name.lower() not in _built_in_modules():
            raise unknown_name("algorithm", name, self.names())
        return getattr(importlib.import_module(_built_in_modules()[name.lower()]), name.lower())

    def all(self) -> list[Algorithm]:
        return [self.get(name) for name in self.names()]


@cache
def _built_in_modules() -> dict[str, str]:
    files = Path(algorithms.__file__).parent.glob("*/[!_]*.py")
    return {file.stem: f"{algorithms.__name__}.{file.parent.name}.{file.stem}" for file in files}
