"""Projections of edge files, which the workers of a cluster read and keep."""

from __future__ import annotations

import glob
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uql.executor.commands.transfers import given_options, named_files
from uql.executor.commits.database import Projection
from uql.executor.files import require_files
from uql.planner.steps import Invocation
from uql_engine.catalog.declaration import Call
from uql_engine.cluster.view import PartitionedView, require_served
from uql_engine.errors import ArgumentError, ClusterError
from uql_engine.runtime import current_job

if TYPE_CHECKING:
    from uql_engine.cluster.attaching import Cluster
    from uql_engine.cluster.edge_files import EdgeFiles


def projection_of_files(method: Invocation) -> Projection:
    """A worker looks for the files at once, so that a mistake shows where it was typed."""
    names, options = named_files(method), given_options(method)
    patterns = [_absolute(name) for name in ([names] if isinstance(names, str) else names)]
    files = _edge_files(patterns, options)
    cluster = _cluster()
    for stamp in cluster.call(files.listed):
        cluster.folder.protect(stamp.path)
    return Projection(files=json.dumps({"files": patterns, "options": options}, default=str))


def partitioned(projection: Projection, call: Call) -> PartitionedView:
    require_served(call.algorithm.name, call.values)
    source, cluster = json.loads(projection.files), _cluster()
    whole = projection.file_keeper.graph(cluster, _edge_files(source["files"], source["options"]))
    for stamp in whole.stamps:
        cluster.folder.protect(stamp.path)
    whole.warn_of_skipped_rows()
    return PartitionedView.over(whole)


def file_facts(projection: Projection) -> dict[str, Any]:
    """The totals are those of the latest run: listing a projection must not read its files."""
    source, whole = json.loads(projection.files), projection.file_keeper.latest
    return {
        "parameters": source["options"] or None,
        "files": source["files"],
        "totalNodes": whole.nodes.nodes.size if whole else None,
        "totalEdges": whole.edge_count if whole else None,
    }


def _cluster() -> Cluster:
    if (cluster := current_job().cluster) is None:
        raise ClusterError(
            "A projection of files needs a cluster. Attach one with connect(cluster=...) or --cluster, "
            "or read the files on this machine with load()."
        )
    require_files(cluster.folder)
    return cluster


def _edge_files(patterns: list[str], options: dict[str, Any]) -> EdgeFiles:
    from uql_engine.cluster.edge_files import EdgeFiles  # the readers take a while to import

    return EdgeFiles.of(patterns, options)


def _absolute(name: str) -> str:
    """Workers have working directories of their own. They also judge URLs."""
    if not name or "\0" in name:
        raise ArgumentError(f"{name!r} is not a file name.")
    if "://" in name:
        return name
    here = os.fspath(Path.cwd())
    return os.fspath(Path(glob.escape(here) if glob.escape(name) != name else here, os.path.expanduser(name)))  # noqa: PTH111
