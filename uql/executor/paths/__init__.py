"""Path patterns and breadth-first searches, a frontier of many rows at a time."""
