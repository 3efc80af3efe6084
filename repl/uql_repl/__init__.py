"""The `uql` command and its shell, built on the public API alone."""
