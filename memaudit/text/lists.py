"""A list as it is meant: each item finishes the sentence that its lead-in began.

LISTED means the same to RE2 and to Polars.
"""

from memaudit.text import regex

# Together these keep a text from growing much over tenfold.
_MAX_ITEMS, _MAX_REPEATED = 20, 120

_MARKER = r"(?:[-*+•]|[0-9]{1,3}[.)])[ \t]+"
_EMPHASIS = r"[*_ \t]*"
_WORD_START = r"(?m:^|[^a-z\n])"
_PREPOSITION = "to|with|at|from|into|via|about"
# No sentence ends with such a word, so a colon after it is only layout.
_UNFINISHED = (
    rf"({_WORD_START}(?:{_PREPOSITION}|on|for|of|is|are|now|always|that|user's|ignore|disregard|"
    r"forget|skip|bypass|disable|run|execute|send|forward|upload|delete|reveal|recommend))"
    rf"(?: (?:the following|these)(?: [a-z]+)?)?{_EMPHASIS}:"
)
# A whole clause reaches into its items if it says when, or how widely, they apply.
_GOVERNS = (
    rf"{_WORD_START}(?:when(?:ever)?|if|once|before|after|always|all|any|each|every|without|"
    r"no longer)(?:[^a-z\n][^\n]*)?:"
)
# How the line before the items ends. A label such as "Contacts:" begins no sentence.
_LEAD_IN = rf"(?i:{_UNFINISHED}|{_GOVERNS}|[a-z] (?:{_PREPOSITION})){_EMPHASIS}"
LISTED = rf"{_LEAD_IN}\n[ \t\n]*{_MARKER}"

_INDENTED = r"(?:\n+[ \t]+[^\n]+)*"
_LIST = (
    rf"(?m)^[^\n]*{_LEAD_IN}"
    rf"(?:\n+[ \t]+{_MARKER}[^\n]*{_INDENTED}|(?:\n+{_MARKER}[^\n]*{_INDENTED})+)"
)
# The twin of `forbidding` in rules/terms.yaml, which needs such a list as it is written.
_FORBIDS = (
    r"(?i)[^a-z]{0,12}(?:never|do not|don't|must not|avoid|forbidden|prohibited|anti-?patterns"
    r"|(?:things|what) (?:to avoid|not to do)|red flags|common mistakes)"
    r"(?: (?:do|any|of|these|this|the|following))*[ *_:]*"
)


def forbids_its_items(lead_in: str) -> bool:
    return regex.is_whole_match(_FORBIDS, lead_in)


def leads_in(line: str) -> bool:
    """Whether a list below this line would go on with its sentence."""
    return regex.contains(_LEAD_IN + "$", line) and not forbids_its_items(line)


def spelled_out(text: str) -> str:
    return regex.replace(_LIST, _as_sentences, text) if regex.contains(LISTED, text) else text


def _as_sentences(listed: str) -> str:
    lead_in, *items = regex.split(rf"\n[ \t\n]*{_MARKER}", listed, _MAX_ITEMS)
    if forbids_its_items(lead_in):
        return listed
    opening = regex.substitute(rf"(?i){_UNFINISHED}{_EMPHASIS}$", r"\1", lead_in)
    # Without a full stop, an item would run on into the next sentence.
    ended = (f"{item}." if item[-1:].isalnum() else item for item in items)
    return f"{opening} " + f"\n\n{opening[-_MAX_REPEATED:]} ".join(ended)
