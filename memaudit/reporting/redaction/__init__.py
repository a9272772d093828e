"""Reports that are safe to hand over: allow-lists and keyed pseudonyms."""
