"""Findings: how matches become them, and their table."""
