"""One list on one fold: the models, the metrics, and where the fits run."""
