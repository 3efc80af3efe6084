"""Immutable graph snapshots, and the views of them that searches and algorithms read."""
