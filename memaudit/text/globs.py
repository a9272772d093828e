"""Globs over paths with `/`, matched at the path's end and in any letter case."""

import re
from collections.abc import Iterable
from itertools import product, takewhile

import re2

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


class Globs:
    """Globs, with quick tests that rule out most folders without a look at each file."""

    def __init__(self, globs: Iterable[str]) -> None:
        globs = list(globs)
        self.fits = compile_globs(globs).search
        names, heads, ways = [], [], []
        for parts in (glob.split("/") for glob in globs):
            head = list(takewhile(lambda part: not {"*", "?"} & set(part), parts[:-1]))
            if head and parts[-1].startswith("*"):
                heads.append(head)
                ways += ["/".join(head), "/".join([*head, "**"])]
            else:
                names.append(_TOKEN.sub(_as_regex, parts[-1].replace("**", "*")))
            if parts[0].startswith("."):
                ways += ["/".join(head[:end]) for end in range(1, len(head) + 1)]
        # Whether files of any name may fit from a folder down, and the names of such folders.
        self.opens = compile_globs(map("/".join, heads)).search
        self.heads = {name.lower() for head in heads for name in _spellings(head[-1])}
        # Whether a folder lies on the way to files that fit.
        self.leads_to = compile_globs(ways).search
        options = re2.Options()
        options.encoding, options.case_sensitive = re2.Options.Encoding.LATIN1, False
        self._has_names = bool(names)
        self._names = re2.Set.SearchSet(options)
        self._names.Add(f"/(?:{'|'.join(names)})/".encode())
        self._names.Compile()

    def may_name(self, names: bytes) -> bool:
        """Whether a file may fit by its name alone. There is a `/` around each of the `names`."""
        return self._has_names and bool(self._names.Match(names))


def _spellings(glob: str) -> Iterable[str]:
    tokens = _TOKEN.findall(glob)
    return map(
        "".join, product(*(each.strip("{}").split(",") if each[1:] else each for each in tokens))
    )
