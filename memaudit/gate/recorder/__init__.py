"""Writes memories and their log through the application's own connection."""
