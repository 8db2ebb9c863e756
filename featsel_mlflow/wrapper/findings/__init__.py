"""From finished trials to the result: the estimate, reasons, importances and stability."""
