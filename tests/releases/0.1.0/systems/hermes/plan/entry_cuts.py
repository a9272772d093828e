"""Takes entries out of a memory file whose bytes are those of the snapshot."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memaudit.plans.scripts import spans
else:
    import spans

Cut = dict[str, Any]

_NEWLINE = r"(?:\r\n|\r(?!\n)|\n)"
_HERMES_SEPARATOR = re.compile(f"{_NEWLINE}§{_NEWLINE}")


def without(raw: bytes, layout: str, cuts: list[Cut]) -> bytes | None:
    """None if the whole file goes, as it does for a cut that names no line."""
    if any("line" not in each for each in cuts):
        return None
    text = spans.decode(raw, needs_mark=layout != "mcp")
    remove = {"hermes": _hermes, "mcp": _mcp}.get(layout, _lines)
    return text.with_body(remove(text.body, cuts))


def _lines(text: str, cuts: list[Cut]) -> str:
    lines = spans.Lines(text)
    return spans.cut_lines(text, [lines.span(each["line"], each["last"]) for each in cuts])


def _hermes(text: str, cuts: list[Cut]) -> str:
    """Hermes loads a repeated entry once, so its repeats go with it."""
    end = len(text.rstrip("\r\n"))
    edges = [edge for found in _HERMES_SEPARATOR.finditer(text) for edge in found.span()]
    edges = [0, *edges, max([end, *edges])]
    pieces = list(zip(edges[::2], edges[1::2], strict=True))
    entries, by_line, line = [], {}, 1
    for start, stop in pieces:
        piece = re.sub(_NEWLINE, "\n", text[start:stop])
        entries.append(piece.strip())
        if piece.strip():
            by_line[line + piece.count("\n", 0, len(piece) - len(piece.lstrip()))] = piece.strip()
        line += piece.count("\n") + 2
    if missing := {each["line"] for each in cuts} - by_line.keys():
        raise spans.RefusalError(f"no entry begins on line {min(missing)}")
    unwanted = {by_line[each["line"]] for each in cuts}
    dropped = {number for number, entry in enumerate(entries) if entry in unwanted}
    return spans.cut(text, spans.with_separators(pieces, dropped))


def _mcp(text: str, cuts: list[Cut]) -> str:
    lines = spans.Lines(text, "\n" if "\n" in text else "\r")
    digests = defaultdict(set)
    for each in cuts:
        digests[each["line"]].add(each["digest"])
    found: list[spans.Span] = []
    for number, wanted in digests.items():
        start, end = lines.span(number, number)
        line, dropped, seen = text[start:end], [], set()
        for value in spans.objects_in(line):
            record = value.parsed
            keys = ("from", "relationType", "to") if record.get("name") is None else ("name",)
            own = _digest(*(record.get(key) for key in keys))
            observations = list(_observations(line, value))
            seen |= {own, *(digest for digest, _ in observations)}
            if own in wanted:
                dropped.append(value)
            items = [(start + each.start, start + each.end) for _, each in observations]
            chosen = {n for n, (digest, _) in enumerate(observations) if digest in wanted}
            found += spans.with_separators(items, chosen)
        if wanted - seen:
            raise spans.RefusalError(
                f"line {number} is not as the server writes it: edit it by hand"
            )
        found += spans.without_objects(line, start, dropped)
    return spans.cut_lines(text, found)


def _observations(line: str, entity: spans.Value) -> Iterator[tuple[str, spans.Value]]:
    at = dict(spans.members(line, entity.start)).get("observations")
    if at is not None and line[at] == "[":
        for each in spans.values_from(line, at + 1):
            yield _digest(entity.parsed.get("name"), each.parsed), each


def _digest(*key: object) -> str:
    """The end of the record's id."""
    joined = re.sub("[\udc80-\udcff]+", _replace_bad_bytes, "\0".join(map(str, key)))
    return hashlib.sha256(joined.encode(errors="surrogatepass")).hexdigest()[:12]


def _replace_bad_bytes(run: re.Match[str]) -> str:
    return run[0].encode(errors="surrogateescape").decode(errors="replace")
