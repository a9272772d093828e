"""A literal prefilter, so that each regex runs on few rows."""
