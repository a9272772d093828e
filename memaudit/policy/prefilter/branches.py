"""Splits an RE2 pattern into its alternatives, so that a literal sets off only its own."""

import re

from memaudit.policy.prefilter.literals import CLASS, balanced

_INSIDE = balanced(8)
_FLAGS = r"\(\?[imsU-]*\)"
_LEADING_FLAGS = re.compile(f"(?:{_FLAGS})*")
# It ends at flags that stand alone, since they reach into the later branches too.
_BRANCH = re.compile(
    rf"(?: [^()\[\\|]++ | \\. | {CLASS} | (?!{_FLAGS}) \( {_INSIDE} \) )*+", re.VERBOSE | re.DOTALL
)
_GROUP = re.compile(r"\(\?(?P<flags>[imsU-]*):")
_BALANCED = re.compile(_INSIDE, re.VERBOSE | re.DOTALL)


def branches_of(pattern: str, flags: str = "") -> list[str]:
    """A text contains the valid `pattern` exactly if it contains one of these."""
    start = _end_of(_LEADING_FLAGS, pattern, 0)
    flags, pattern = flags + pattern[:start], pattern[start:]
    branches = None if r"\Q" in pattern else _cut_at_bars(pattern)
    if branches is None:
        return [flags + pattern]
    return [each for branch in branches for each in _unwrapped(branch, flags)]


def _cut_at_bars(pattern: str) -> list[str] | None:
    branches, start = [], 0
    while start <= len(pattern):
        end = _end_of(_BRANCH, pattern, start)
        if pattern[end : end + 1] not in ("|", ""):
            return None
        branches.append(pattern[start:end])
        start = end + 1
    return branches


def _unwrapped(branch: str, flags: str) -> list[str]:
    group = _GROUP.match(branch)
    if not group or _end_of(_BALANCED, branch, group.end()) != len(branch) - 1:
        return [flags + branch]
    own = f"(?{group['flags']})" if group["flags"] else ""
    return branches_of(branch[group.end() : -1], flags + own)


def _end_of(run: re.Pattern[str], text: str, start: int) -> int:
    found = run.match(text, start)
    return found.end() if found else start
