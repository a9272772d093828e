"""Reads tables and exports through a mapping."""
