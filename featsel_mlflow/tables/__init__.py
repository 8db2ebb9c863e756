"""From a file or frame to screened columns, a target and folds."""
