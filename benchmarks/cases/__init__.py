"""One module per family of algorithms, each with a list `CASES`."""
