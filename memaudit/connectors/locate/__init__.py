"""Turns the paths and URLs that were given into places that connectors can claim."""
