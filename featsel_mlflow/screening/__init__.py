"""What is settled before any selection: identifiers, leaks, and the groups and time order of the rows."""
