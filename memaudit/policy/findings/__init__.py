"""Findings: their table, excerpts and triage."""
