"""Arrays in, arrays out. A table is a float matrix with one row per column, NaN for missing."""
