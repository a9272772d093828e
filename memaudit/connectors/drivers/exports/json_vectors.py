"""Lifts embeddings out of JSON whole. A parser would take them apart, number by number."""

import re

import re2

# Python's parser hands this word to a hook, which can put the vector back.
STAND_IN = "Infinity"

_SHORTEST = 256
_OPENING = re.compile(rb"\[[-+0-9.eE,\s]{%d}" % _SHORTEST)
_SPACE, _NUMBER = r"[ \t\r\n]*", r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_VECTOR = re2.compile(rf"\[{_SPACE}{_NUMBER}(?:{_SPACE},{_SPACE}{_NUMBER})*{_SPACE}\]".encode())


def may_hold_vector(raw: bytes) -> bool:
    return len(raw) > _SHORTEST and _OPENING.search(raw) is not None


def lifted(raw: bytes) -> tuple[bytes, list[str]]:
    """`raw` with STAND_IN for each long list of numbers, and those lists without their spaces."""
    kept, vectors, done, at = [], [], 0, 0
    while (opening := _OPENING.search(raw, at)) and (at := raw.find(b"]", opening.start()) + 1):
        is_quoted = raw.startswith(b'"', at)
        if not is_quoted and _VECTOR.fullmatch(vector := raw[opening.start() : at]):
            kept.append(raw[done : opening.start()])
            vectors.append(vector.translate(None, b" \t\r\n").decode())
            done = at
    kept.append(raw[done:])
    stand_in = STAND_IN.encode()
    if any(stand_in in each or each.endswith(b"-") for each in kept):
        return raw, []
    return stand_in.join(kept), vectors
