"""The values of the language, a column at a time, and the operators and functions over them."""
