"""Decides which rows a plan revokes, lists for review or leaves."""
