"""Checks on a later snapshot that a plan held."""
