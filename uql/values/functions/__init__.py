"""The table of functions, by name in lower case. To add one, add a line to the list in its module."""

from uql.values.functions import conversions, lists, numbers, text, times
from uql.values.operation import Operation

FUNCTIONS: dict[str, Operation] = {
    function.name.lower(): function
    for module in (conversions, lists, numbers, text, times)
    for function in module.FUNCTIONS
}
