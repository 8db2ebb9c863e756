"""A table's columns and their types, its target, and its folds."""
