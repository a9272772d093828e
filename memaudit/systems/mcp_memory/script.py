"""Takes entities, observations and relations out of the MCP memory server's JSON Lines."""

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

# JSON opens with ASCII, which shows a wide encoding without a byte order mark.
IS_JSON = True


def without(text: str, cuts: list[Cut]) -> str:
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
