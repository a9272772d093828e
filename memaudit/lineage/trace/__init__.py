"""Attribution of one memory, as graded answers."""
