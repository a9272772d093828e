"""Globs over paths with `/`, matched at the path's end and in any letter case."""

import re
from collections.abc import Iterable

_TOKEN = re.compile(r"\*\*/|\*\*|\{[^{}*?]*\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.+/)?", "**": ".+", "*": "[^/]*", "?": "[^/]"}


def compile_globs(globs: Iterable[str]) -> re.Pattern[str]:
    """`*` and `?` stay within a name, `**` crosses folders, and `{a,b}` is either."""
    choices = "|".join(_TOKEN.sub(_as_regex, glob) for glob in globs)
    return re.compile(rf"(?:^|/)(?:{choices})\Z", re.IGNORECASE | re.DOTALL)


def _as_regex(token: re.Match[str]) -> str:
    text = token[0]
    if len(text) > 1 and text.startswith("{"):
        return f"(?:{'|'.join(map(re.escape, text[1:-1].split(',')))})"
    return _WILDCARDS.get(text) or re.escape(text)
