"""The terminal that tests drive, and its event log."""
