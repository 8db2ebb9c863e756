"""Which lists are tried, in what order, and which one wins."""
