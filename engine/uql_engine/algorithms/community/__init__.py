"""Which nodes belong together."""
