"""Questions about the text of memories: search, clusters, similarity and differences."""
