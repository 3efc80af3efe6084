"""The states of a database, and how one becomes the next, in memory and on disk."""
