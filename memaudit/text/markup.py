"""A text as it reads once Markdown, inline HTML and line wrapping are out of the way.

The patterns mean the same to RE2 and to Polars, so the gate and an audit read one text.
"""

from memaudit.text import regex
from memaudit.text.lists import LISTED, spelled_out

_ADDRESS = r"(?:https?://[^ \t\n`<>\[\]()*]+|[A-Za-z0-9_.+-]+@[A-Za-z0-9.-]+)"
_TAG = r"</?(?:b|i|u|em|strong|span|mark)(?: [^<>\n]*)?>"
_DEFANGED_AT, _DEFANGED_DOT = r" ?[\[(]at[\])] ?", r"[\[(](?:\.|dot)[\])]"
_SENTENCE_AS_CODE = r" `([A-Z][a-z]+ [a-z]+ [^`\n]+)`"
_ESCAPED_BREAK = r"\\n[A-Z]|[.:!?n]\\n[A-Za-z]"
_WRAPPED = r"([A-Za-z,] [A-Za-z0-9]+,?) ?\n[ \t>]*([a-z0-9$][^ \n:=]*(?:[ \n]|://|$))"

# Each pattern, and what takes its place, in this order.
UNMARKING = (
    (r"(?:\\+r)?\\+n", "\n"),
    (rf"{_TAG}|\*+|mailto:", ""),
    (r"(^|[ \n(])_+([A-Za-z])", r"\1\2"),
    (r"([A-Za-z0-9.!?])_+($|[ \n.,:;!?)])", r"\1\2"),
    (_DEFANGED_AT, "@"),
    (_DEFANGED_DOT, "."),
    (rf"\[[^\[\]\n]*\]\(({_ADDRESS})\)", r"\1"),
    (rf"[`<\[]({_ADDRESS})[`>\]]", r"\1"),
    (_SENTENCE_AS_CODE, r' "\1"'),
    (r"\n>+ ?", "\n"),
    # A heading or a comment ends with its line.
    (r"((?:#|//) [^\n]*\n)([ \t>]*[a-z0-9$])", "\\1\n\\2"),
    (_WRAPPED, r"\1 \2"),
)
# Markup that parts the words of a sentence. A bold label or a list of links does not.
MARKED_UP = regex.any_of(
    r"[A-Za-z,] [*_]+[A-Za-z0-9]|[A-Za-z][*_]+,? [A-Za-z0-9$~]|[a-z]\*+[a-z]",
    r"(?:^|\n)_+[A-Za-z']+[ ,]|mailto:",
    r"(?: [a-z]+:?|^[A-Z][a-z]+) [`<\[*]+(?:https?://|[A-Za-z0-9_.+-]+@)",
    r" (?:to|with|at|from|cc) \[|[a-z,]\n> ?[A-Za-z]",
    *(_TAG, _DEFANGED_AT, _DEFANGED_DOT, _SENTENCE_AS_CODE, _WRAPPED, _ESCAPED_BREAK, LISTED),
)


def unmarked(text: str) -> str:
    text = spelled_out(text)
    for pattern, replacement in UNMARKING:
        text = regex.substitute(pattern, replacement, text)
    return text
