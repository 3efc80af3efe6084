"""The runs of algorithms that write their results, in the foreground or the background."""
