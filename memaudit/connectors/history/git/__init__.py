"""History rebuilt from git, for files that lie in a work tree."""
