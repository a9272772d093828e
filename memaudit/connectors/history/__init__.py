"""Reads how memories came to be: transcripts, git and logs of recalls."""
