"""How to get from one node to another."""
