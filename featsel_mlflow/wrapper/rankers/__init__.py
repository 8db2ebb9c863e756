"""Every way to shorten a list within a fold."""
