"""The steps that change nodes and edges."""
