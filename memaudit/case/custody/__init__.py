"""Seals a case into one file, verifies a case or such a file, and re-performs its scan."""
