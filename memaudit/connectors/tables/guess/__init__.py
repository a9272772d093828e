"""Guesses a mapping from the usual names of tables and columns."""
