"""Takes entries out of a memory file whose bytes are those of the snapshot."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memaudit.plans.scripts import spans
else:
    import spans

Cut = dict[str, Any]


def own_layout(layout: str) -> ModuleType | None:
    """The module that the plan holds for a system's own layout."""
    return None if layout in ("whole", "blocks") else import_module(f"{layout}_layout")


def without(
    raw: bytes, encoding: str | None, layout: str, cuts: list[Cut], *, cr_ends_lines: bool = False
) -> bytes | None:
    """None if the whole file goes, as it does for a cut that names no line."""
    if any("line" not in each for each in cuts):
        return None
    own = own_layout(layout)
    text = spans.decode(raw, encoding, needs_bom=not getattr(own, "IS_JSON", False))
    if own:
        return text.with_body(own.without(text.body, cuts))
    return text.with_body(_lines(text.body, cuts, r"\r\n?|\n" if cr_ends_lines else "\n"))


def _lines(text: str, cuts: list[Cut], newline: str) -> str:
    lines = spans.Lines(text, newline)
    return spans.cut_lines(text, [lines.span(each["line"], each["last"]) for each in cuts])
