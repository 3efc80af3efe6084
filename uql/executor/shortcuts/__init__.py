"""Small statements that skip the streams. Each gives what the general way would, or declines."""
