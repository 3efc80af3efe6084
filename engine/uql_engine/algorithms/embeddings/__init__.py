"""Random walks, and vectors that stand for nodes."""
