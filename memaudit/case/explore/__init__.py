"""Questions to a case: search, clusters, trace and ad hoc SQL."""
