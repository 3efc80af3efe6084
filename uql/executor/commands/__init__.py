"""The statements that stand alone, such as `create()`, `show()` and `load()`."""
