"""Which nodes are alike, or likely to be joined."""
