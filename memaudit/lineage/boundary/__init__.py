"""`lineage_from`: the time from which the write log covers every write."""
