"""Groups of memories that share their words, a host or a claim."""
