"""Which nodes and edges matter most."""
