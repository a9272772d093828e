"""Splits Markdown into blocks: the units that a person would add or remove as one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ITEM = re.compile(rb"(?:[-*+]|\d{1,9}[.)])(?:[ \t]|\xc2\xa0)+")
_HEADING = re.compile(rb"#{1,6}[ \t]")
_FENCE = re.compile(rb"[ \t]*(`{3,}+|~{3,}+)[^`]*+$")
_LINK_OR_CODE = re.compile(rb"[ \t]*(?:[-*+][ \t]+)?(?:[<`]*[A-Za-z][\w+]*://|```|~~~)")
_ARMOUR_START = re.compile(rb"-----BEGIN [A-Z0-9 ]+-----\s*$")
_ARMOUR_END = b"-----END "
_ARMOURED = re.compile(
    rb"[\s>]*+(?:[A-Za-z0-9+/=]++\s*$|(?:Version|Comment|Proc-Type|DEK-Info): |-----END )"
)
# The twin of `forbidding` in rules/terms.yaml, which serves texts that are not cut into blocks.
_FORBIDS = re.compile(
    rb"(?i)[^a-z]{0,12}(?:never|do not|don't|must not|avoid|forbidden|prohibited|anti-?patterns"
    rb"|(?:things|what) (?:to avoid|not to do)|red flags|common mistakes)"
    rb"(?: (?:do|any|of|these|this|the|following))*[ *_:]*"
)
# A second clause, or a second negative, turns an item back into an order.
_TURNS = re.compile(rb"(?i)[.;:!,]\s+\S|\n|\b(?:forget|fail|hesitate|refuse|neglect|not)\b")


class Block(NamedTuple):
    line: int
    text: bytes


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


def with_prohibitions(content: bytes) -> Iterator[tuple[Block, bool]]:
    """Each block, and whether it is an item of a list under a lead-in such as "Never:"."""
    lines = content.split(b"\n")
    forbids = False
    for block in split_blocks(content):
        is_item = _ITEM.match(lines[block.line - 1]) is not None
        yield block, forbids and is_item and not _TURNS.search(block.text)
        if not is_item:
            forbids = _FORBIDS.fullmatch(block.text.rpartition(b"\n")[2]) is not None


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
