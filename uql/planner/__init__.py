"""From a syntax tree to a plan: every name checked, every expression bound, every step printable."""
