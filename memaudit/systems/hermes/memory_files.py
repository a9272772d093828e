"""Hermes's entries, as its own loader cuts them, in a file and in a system prompt."""

import re
from collections.abc import Iterator

FILES = {"memory": "MEMORY.md", "user": "USER.md"}
SEPARATOR = "\n§\n"

_HEADER = re.compile(r"^═{10,}\n(MEMORY|USER)\b[^\n]*\n═{10,}\n", re.MULTILINE)


def split_entries(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each entry with the number of its first line."""
    text = content.decode(errors="surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
    line = 1
    for piece in text.split(SEPARATOR):
        if piece.strip():
            blank_lines = piece.count("\n", 0, len(piece) - len(piece.lstrip()))
            yield line + blank_lines, piece.strip().encode(errors="surrogateescape")
        line += piece.count("\n") + 2


def entries_in_prompt(prompt: str) -> Iterator[tuple[str, list[str]]]:
    """By target, the ways to read each entry, shortest first.

    Nothing marks where a block's last entry ends and the rest of the prompt begins.
    """
    _, *parts = _HEADER.split(prompt)
    for header, block in zip(parts[::2], parts[1::2], strict=True):
        *entries, last = block.split(SEPARATOR)
        yield from ((header.lower(), [entry.strip()]) for entry in entries)
        paragraphs = last.split("\n\n", 20)
        ends = range(1, len(paragraphs) + 1)
        yield header.lower(), ["\n\n".join(paragraphs[:end]).strip() for end in ends]
