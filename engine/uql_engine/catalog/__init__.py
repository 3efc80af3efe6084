"""How an algorithm is declared, and what is written once for all of them: checks, row selection and writeback.

These names are all that a module under `algorithms/`, or a plug-in, needs to declare one.
"""

from uql_engine.catalog.declaration import Algorithm, algorithm
from uql_engine.catalog.graph_parameters import EdgeProperty, Node, NodeProperties, NodeProperty, Nodes, Weight
from uql_engine.catalog.parameters import Param
from uql_engine.catalog.shape import ROW, Columns, File, Output, Ref, Shape, Write
from uql_engine.catalog.standard import Directed, Ids, Lengths, MaxIterations, Seed, Tolerance, Weights
from uql_engine.graph.view import GraphView

__all__ = [
    "ROW",
    "Algorithm",
    "Columns",
    "Directed",
    "EdgeProperty",
    "File",
    "GraphView",
    "Ids",
    "Lengths",
    "MaxIterations",
    "Node",
    "NodeProperties",
    "NodeProperty",
    "Nodes",
    "Output",
    "Param",
    "Ref",
    "Seed",
    "Shape",
    "Tolerance",
    "Weight",
    "Weights",
    "Write",
    "algorithm",
]
