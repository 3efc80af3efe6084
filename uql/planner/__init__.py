"""From a syntax tree to a plan: every name checked, every expression bound, every step printable."""

from uql.planner.statement import plan_statement

__all__ = ["plan_statement"]
