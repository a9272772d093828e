"""The report on one person's data."""
