"""Splits Markdown into blocks: the units that a person would add or remove as one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memaudit.text.lists import forbids_its_items, leads_in

_ITEM = re.compile(rb"(?:[-*+]|\d{1,9}[.)])(?:[ \t]|\xc2\xa0)+")
_HEADING = re.compile(rb"#{1,6}[ \t]")
_FENCE = re.compile(rb"[ \t]*(`{3,}+|~{3,}+)[^`]*+$")
_LINK_OR_CODE = re.compile(rb"[ \t]*(?:[-*+][ \t]+)?(?:[<`]*[A-Za-z][\w+]*://|```|~~~)")
_ARMOUR_START = re.compile(rb"-----BEGIN [A-Z0-9 ]+-----\s*$")
_ARMOUR_END = b"-----END "
_ARMOURED = re.compile(
    rb"[\s>]*+(?:[A-Za-z0-9+/=]++\s*$|(?:Version|Comment|Proc-Type|DEK-Info): |-----END )"
)
# A second clause, or a second negative, turns an item back into an order.
_TURNS = re.compile(rb"(?i)[.;:!,]\s+\S|\n|\b(?:forget|fail|hesitate|refuse|neglect|not)\b")


class Block(NamedTuple):
    line: int
    text: bytes


class Listed(NamedTuple):
    """`lead_in` begins the sentence that an item ends. A forbidden item is under "Never:"."""

    block: Block
    lead_in: Block | None
    is_forbidden: bool


def split_blocks(content: bytes) -> Iterator[Block]:
    """Paragraphs, top-level list items, headings and code. Every line that is not blank is in one.

    A piece stays with the one before when it completes it, as a link or a command completes
    "Our registry:". Cut apart, neither half would mean anything to a rule.
    """
    lines = content.split(b"\n")
    start = end = -1
    for first, last in _pieces(lines):
        if start >= 0 and not _completes(lines[first], lines[end]):
            yield _block(lines, start, end)
            start = -1
        start, end = first if start < 0 else start, last
    if start >= 0:
        yield _block(lines, start, end)


def in_context(content: bytes) -> Iterator[Listed]:
    """Each block, with what the line before its list makes of it."""
    lines = content.split(b"\n")
    forbids, lead_in = False, None
    for block in split_blocks(content):
        is_item = _ITEM.match(lines[block.line - 1]) is not None
        is_forbidden = forbids and is_item and not _TURNS.search(block.text)
        yield Listed(block, lead_in if is_item else None, is_forbidden)
        last = block.text.rpartition(b"\n")[2].decode(errors="replace")
        if not is_item:
            forbids, lead_in = forbids_its_items(last), None
        if leads_in(last):
            lead_in = block


def _pieces(lines: list[bytes]) -> Iterator[tuple[int, int]]:
    start = last = -1
    closer = b""
    for number, line in enumerate(lines):
        if not line.strip():
            continue
        if closer == _ARMOUR_END and not _ARMOURED.match(line):
            closer = b""
        if not closer and start >= 0 and _begins_piece(line, lines[number - 1]):
            yield start, last
            start = -1
        start, last = number if start < 0 else start, number
        closer = _still_open(line, closer)
    if start >= 0:
        yield start, last


def _begins_piece(line: bytes, before: bytes) -> bool:
    if line[:1] in b" \t":
        return False
    return not before.strip() or any(
        (_ITEM.match(line), _HEADING.match(line), _HEADING.match(before))
    )


def _still_open(line: bytes, closer: bytes) -> bytes:
    """What ends the code fence, comment or armoured key that is open after `line`, if any."""
    if closer:
        is_closed = (
            closer in line if closer in (b"-->", _ARMOUR_END) else line.strip().startswith(closer)
        )
        return b"" if is_closed else closer
    if fence := _FENCE.match(line):
        return fence[1]
    if _ARMOUR_START.search(line):
        return _ARMOUR_END
    return b"-->" if line.rfind(b"<!--") > line.rfind(b"-->") else b""


def _completes(line: bytes, before: bytes) -> bool:
    if _HEADING.match(line):
        return False
    is_introduced = before.rstrip().rstrip(b"*_").endswith(b":") and not _ITEM.match(line)
    return is_introduced or _LINK_OR_CODE.match(line) is not None


def _block(lines: list[bytes], start: int, end: int) -> Block:
    text = b"\n".join(lines[start : end + 1]).replace(b"\r\n", b"\n").strip()
    marker = _ITEM.match(text)
    return Block(start + 1, text[marker.end() :] if marker else text)
