"""From a plan to results. Steps pass batches of columns, and a statement changes a private snapshot."""
