"""Reads memory that is kept in files."""
