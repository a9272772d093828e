"""Where memories came from: the boundary of the log, clusters by source, and traces."""
