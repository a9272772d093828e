"""Erases one person from a store, and checks on a later snapshot that nothing of them is left."""
