"""From a file to its cells, and back. What the cells mean is settled in `tables.types`."""
