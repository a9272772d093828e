"""The callback through which long work reports."""

from collections.abc import Callable

# Called with what is being worked on, how much of it is done, and the total if known.
Progress = Callable[[str, int, int | None], None]
