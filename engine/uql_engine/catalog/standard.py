"""Parameters that mean the same in every algorithm that has them."""

from __future__ import annotations

from typing import Annotated

from uql_engine.arrays import Floats, Indices
from uql_engine.catalog.graph_parameters import Nodes, Weight
from uql_engine.catalog.parameters import Param
from uql_engine.graph.topology import Direction

Directed = Annotated[Direction, Param("Follow edges forwards (out), backwards (in) or either way (both).")]
Ids = Annotated[Indices | None, Nodes("Give rows for these nodes only. No score changes.", uuid_name="uuids")]
Weights = Annotated[Floats | None, Weight("The strength of each edge, 0 or more. Unset, each weighs 1.", ge=0)]
Lengths = Annotated[Floats | None, Weight("The length of each edge, above 0. Unset, each is 1 long.", gt=0)]
MaxIterations = Annotated[int, Param("Stop after this many rounds, with a warning.", ge=1)]
Tolerance = Annotated[float, Param("Stop when a round changes the scores by at most this share of their sum.", ge=0)]
Seed = Annotated[int, Param("The same data and seed give the same result, with any number of threads.")]
