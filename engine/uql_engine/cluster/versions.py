"""Workers run pickled functions and must give the client's own results, so they need the very same software."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from uql_engine.errors import ClusterError

PACKAGES = ("uql-graph", "distributed", "numba", "numpy", "polars")
ON_SCHEDULER = ("uql-graph", "distributed")  # it unpickles tasks, but runs none
ADVICE = "Install the same versions on every machine, and restart the cluster."


@cache
def engine_digest() -> str:
    """Tells apart two checkouts that carry the same version number."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"), key=Path.as_posix)
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()


def require_same(ours: Mapping[str, Any], theirs: Mapping[str, Any], owner: str, packages: tuple[str, ...]) -> None:
    """Compare two answers of Dask's `get_versions`."""
    for name in ("python", *packages):
        here, there = (_version(side["packages"], name) for side in (ours, theirs))
        if here != there:
            raise ClusterError(f"{owner} has {there}, and this process has {here}. {ADVICE}")


def _version(packages: Mapping[str, str | None], name: str) -> str:
    if (version := packages.get(name)) is None:
        return f"no {name}"
    return f"Python {'.'.join(version.split('.')[:2])}" if name == "python" else f"{name} {version}"
