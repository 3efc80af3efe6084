"""`db.algo.page_rank(damping=0.85)`: each algorithm as a Python function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from uql.result import Result
from uql.table import Table
from uql_engine.catalog.declaration import Algorithm
from uql_engine.catalog.registry import Registry
from uql_engine.errors import ArgumentError, Error, UnknownNameError


class UnknownAlgorithmError(UnknownNameError, AttributeError):
    """There is no algorithm of that name."""


class Algorithms:
    """Each takes its parameters by keyword, and gives a `Table`.

    `node_filter` and `edge_filter` take a condition in UQL, such as `"age > $least"`, with `parameters` for its values.
    """

    def __init__(
        self, registry: Registry, execute: Callable[[str, Mapping[str, Any]], Result], run: Callable[..., Table]
    ) -> None:
        self._registry, self._execute, self._run = registry, execute, run
        self._calls: dict[Algorithm, Callable[..., Table]] = {}

    def __dir__(self) -> list[str]:
        return self._registry.names()

    def __getattr__(self, name: str) -> Callable[..., Table]:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            algorithm = self._registry.get(name)
        except UnknownNameError as error:
            raise UnknownAlgorithmError(error.message) from None
        if algorithm not in self._calls:
            self._calls[algorithm] = self._call_of(algorithm)
        return self._calls[algorithm]

    def _call_of(self, algorithm: Algorithm) -> Callable[..., Table]:
        def call(
            *positional: Any,
            node_filter: str | None = None,
            edge_filter: str | None = None,
            parameters: Mapping[str, Any] | None = None,
            **given: Any,
        ) -> Table:
            if positional:
                raise ArgumentError(
                    f"{algorithm.name} takes its parameters by name: {', '.join(algorithm.parameters)}."
                )
            is_filtered = node_filter is not None or edge_filter is not None
            try:
                if not is_filtered and given.get("projection") is None:
                    return self._run(algorithm.name, given, parameters)
                from uql.algorithm_statements import statement_for

                statement = statement_for(algorithm.name, node_filter, edge_filter)
                return self._execute(statement, {**(parameters or {}), "_params": given})[algorithm.name]
            except Error as error:
                if not is_filtered:  # the caller never saw this statement
                    error.line = error.column = None
                raise error from None

        keyword = inspect.Parameter.KEYWORD_ONLY
        declared = [
            inspect.Parameter(each.name, keyword, default=each.default) for each in algorithm.parameters.values()
        ]
        shared = [inspect.Parameter(key, keyword, default=None) for key in ("node_filter", "edge_filter", "parameters")]
        call.__signature__ = inspect.Signature([*declared, *shared])  # type: ignore[attr-defined]
        call.__name__ = call.__qualname__ = algorithm.name
        listed = (f"{each.name}: {each.accepts}. {each.about.doc}" for each in algorithm.parameters.values())
        call.__doc__ = "\n".join([algorithm.description, "", *listed])
        return call
