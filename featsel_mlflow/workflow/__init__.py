"""The commands' work: read, select, report and track."""
