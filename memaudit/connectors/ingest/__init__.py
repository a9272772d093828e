"""Brings the rows that connectors deliver into the snapshot's schema."""
