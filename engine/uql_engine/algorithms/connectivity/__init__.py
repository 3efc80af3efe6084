"""How the graph holds together."""
