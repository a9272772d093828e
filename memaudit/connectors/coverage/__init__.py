"""Leaves nothing out unsaid: lists what no connector read, and opens every field of a record."""
