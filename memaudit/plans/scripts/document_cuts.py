"""Takes passages of strings, and items of lists, out of a JSON document."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memaudit.plans.scripts import spans
else:
    import spans

Cut = dict[str, Any]

IS_JSON = True
_MOVED = "a record is not where the snapshot had it. Remove it by hand"


def without(text: str, cuts: list[Cut]) -> str:
    """A cut has the `keys` of a string. With a `span` that part goes, or else its whole object."""
    start = spans.skip_gap(text, 0)
    if not (value := spans.value_at(text, start)):
        raise spans.RefusalError("the JSON is damaged. Repair it, and plan again")
    return text[:start] + _edited(text[start : value.end], cuts, 0) + text[value.end :]


def _edited(text: str, cuts: list[Cut], depth: int) -> str:
    """`text` is the value that the first `depth` keys of each cut lead to."""
    if text.startswith('"'):
        inner = json.loads(text, strict=False)
        # At the top, it is a document that was saved as one string.
        edited = _without_passages(inner, cuts) if depth else without(inner, cuts)
        # Half of a surrogate pair can only be written as an escape.
        return json.dumps(edited, ensure_ascii=text.isascii() or "\\ud" in text.lower())
    children = _children(text)
    by_key = defaultdict(list)
    for each in cuts:
        if len(each["keys"]) <= depth or each["keys"][depth] not in children:
            raise spans.RefusalError(_MOVED)
        by_key[each["keys"][depth]].append(each)
    edits, dropped = [], set()
    for key, own in by_key.items():
        start, end = children[key]
        if any(not each["span"] and len(each["keys"]) == depth + 2 for each in own):
            dropped.add(int(key))
        else:
            edits.append((start, end, _edited(text[start:end], own, depth + 1)))
    edits += [(*span, "") for span in spans.with_separators(list(children.values()), dropped)]
    pieces, at = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[at:start], new]
        at = max(at, end)
    return "".join(pieces) + text[at:]


def _children(text: str) -> dict[str, spans.Span]:
    if text.startswith("["):
        return {str(n): (each.start, each.end) for n, each in enumerate(spans.values_from(text, 1))}
    values = ((key, spans.value_at(text, at)) for key, at in spans.members(text, 0))
    return {key: (value.start, value.end) for key, value in values if value}


def _without_passages(text: str, cuts: list[Cut]) -> str:
    found = []
    for each in cuts:
        start, end = each["span"]
        passage = text[start:end].encode(errors="surrogatepass")
        if not hashlib.sha256(passage).hexdigest().startswith(each["digest"]):
            raise spans.RefusalError(_MOVED)
        is_whole_line = text[start - 1 : start] in ("", "\n") and text[end : end + 1] == "\n"
        found.append((start, end + is_whole_line))
    return spans.cut(text, found)
