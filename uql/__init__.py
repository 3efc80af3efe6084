"""An embedded graph database and analytics engine, driven by a UQL-like language.

db = uql.connect()
db.load_edges("follows.csv")
print(db.algo.page_rank().top_k(5))
"""

from uql_engine.collector import collector_paused as _collector_paused

with _collector_paused():
    # These come first: from deep in other imports, Python 3.11 can map and unmap stack memory for thousands of calls.
    import numpy as _numpy  # noqa: F401
    import polars as _polars  # noqa: F401

    from uql.algorithm_calls import UnknownAlgorithmError
    from uql.base_connection import Warning
    from uql.connecting import connect
    from uql.connection import Connection
    from uql.picture import Picture
    from uql.result import Result, UnknownItemError
    from uql.table import Table
    from uql_engine.catalog import (
        ROW,
        Algorithm,
        Directed,
        EdgeProperty,
        GraphView,
        Ids,
        Lengths,
        MaxIterations,
        Node,
        NodeProperties,
        NodeProperty,
        Nodes,
        Output,
        Param,
        Ref,
        Seed,
        Shape,
        Weights,
        algorithm,
    )
    from uql_engine.errors import (
        ArgumentError,
        CancelledError,
        ClusterError,
        DamageError,
        DataError,
        Error,
        FileError,
        LimitError,
        MismatchError,
        ParseError,
        PluginError,
        UnknownNameError,
    )
    from uql_engine.runtime import Progress, kernel, run_ranges, split_by_load

__all__ = [
    "ROW",
    "Algorithm",
    "ArgumentError",
    "CancelledError",
    "ClusterError",
    "Connection",
    "DamageError",
    "DataError",
    "Directed",
    "EdgeProperty",
    "Error",
    "FileError",
    "GraphView",
    "Ids",
    "Lengths",
    "LimitError",
    "MaxIterations",
    "MismatchError",
    "Node",
    "NodeProperties",
    "NodeProperty",
    "Nodes",
    "Output",
    "Param",
    "ParseError",
    "Picture",
    "PluginError",
    "Progress",
    "Ref",
    "Result",
    "Seed",
    "Shape",
    "Table",
    "UnknownAlgorithmError",
    "UnknownItemError",
    "UnknownNameError",
    "Warning",
    "Weights",
    "algorithm",
    "connect",
    "kernel",
    "run_ranges",
    "split_by_load",
]

# Tracebacks and pickles name an exception by its module, and only this one is a promise.
for _exported in map(globals().get, __all__):
    if isinstance(_exported, type) and issubclass(_exported, Exception):
        _exported.__module__ = __name__
