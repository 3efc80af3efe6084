"""The words and the statement boundaries of the language, for editors and shells."""

from uql.planner.calls import function_names
from uql.planner.chains import METHODS
from uql_grammar import KEYWORDS, is_complete, quote_name, split

FUNCTIONS = function_names()

__all__ = ["FUNCTIONS", "KEYWORDS", "METHODS", "is_complete", "quote_name", "split"]
