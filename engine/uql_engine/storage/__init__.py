"""A database on disk: a folder with a SQLite catalogue and immutable data files. docs/storage.md has the format."""
