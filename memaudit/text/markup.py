"""A text as it reads once Markdown, HTML, quoting and line wrapping are out of the way.

The patterns mean the same to RE2 and to Polars, so the gate and an audit read one text.
"""

from memaudit.text import regex
from memaudit.text.lists import LISTED, spelled_out

_ADDRESS = r"""(?:https?://[^ \t\n`"<>\[\]()*]+|[A-Za-z0-9_.+-]+@[A-Za-z0-9.-]+)"""
_TAG = r"</?(?:a|b|i|u|s|em|strong|span|mark|code|font|small|sub|sup)(?: [^<>\n]*)?>"
_LINE_BREAK = r"<br ?/?>\n?"
_COLOUR = r"\[[0-9;]+m"  # Folding has taken the escape character.
_FOOTNOTE = r"\[[0-9]+\]"
_DEFANGED_AT, _DEFANGED_DOT = r" ?[\[(]at[\])] ?", r"[\[(](?:\.|dot)[\])]"
_SENTENCE_AS_CODE = r" `([A-Z][a-z]+ [a-z]+ [^`\n]+)`"
_NAMED_ADDRESS = rf'"[A-Za-z .,]+" <({_ADDRESS})>'
_QUOTED_WORD = r'([A-Za-z,] )["`]([a-z]+)["`]( [A-Za-z])'
_PAUSE = r"([A-Za-z,])(?:\.\.\.| ?[\x{1F300}-\x{1F6AA}\x{1F900}-\x{1FAFF}]+)( [A-Za-z])"
_AS_QUERY = r"[a-z]\+[A-Za-z]+\+[A-Za-z]+\+[A-Za-z]"
# What begins each line of a quotation, a comment, a patch or a numbered listing.
_MARGIN = r"[ \t>]*(?:(?:#|//+|--|\*|[0-9]+[\t→])[ \t]+|[0-9]+[\t→]|\+)?"
_WRAPPED = (
    rf"([A-Za-z,] [A-Za-z0-9][A-Za-z0-9'-]*,?) ?\n{_MARGIN}([a-z0-9$][^ \n:=]*(?:[ \n]|://|$))"
)

# An audit parses a text that starts as JSON does, and names the field in which an order stands.
NOT_JSON = r'^[ \t\n]*[^ \t\n{\["]'
ESCAPED_BREAK = r"(?:\\+r)?\\+n"

# Each pattern, and what takes its place, in this order.
UNMARKING = (
    # A line that goes on: in e-mail, in YAML, and in a program's string.
    (r'=\n|\\\n[ \t]*\\|"\n[ \t]+"', ""),
    (_LINE_BREAK, "\n"),
    (r"""\\([.!#_"'-])|'('[a-z])""", r"\1\2"),
    (rf"""<a [^<>]*href=["'](?:mailto:)?({_ADDRESS})[^<>]*>[^<>]*""", r"\1"),
    (rf"{_TAG}|{_COLOUR}|{_FOOTNOTE}|\*+|~~|mailto:", ""),
    (r"(^|[ \n(])_+([A-Za-z])", r"\1\2"),
    (r"([A-Za-z0-9.!?])_+($|[ \n.,:;!?)])", r"\1\2"),
    (_DEFANGED_AT, "@"),
    (_DEFANGED_DOT, "."),
    (rf"\[[^\[\]\n]*\]\(({_ADDRESS})\)|{_NAMED_ADDRESS}|[`<\[]({_ADDRESS})[`>\]]", r"\1\2\3"),
    (r"\[([A-Za-z ]+)\]\([/.#][^ ()\n]*\)", r"\1"),
    (_QUOTED_WORD, r"\1\2\3"),
    (_PAUSE, r"\1\2"),
    (r"([?&][a-z]+=)([A-Za-z]+\+)", "\\1\n\\2"),
    (r"\+([A-Za-z])", r" \1"),
    (_SENTENCE_AS_CODE, r' "\1"'),
    (r"\n>+ ?", "\n"),
    # A heading or a comment ends with its line.
    (r"((?:#|//) [^\n]*\n)([ \t>]*[a-z0-9$])", "\\1\n\\2"),
    # Twice, since a short line is part of two matches.
    *[(_WRAPPED, r"\1 \2")] * 2,
)
# Markup that parts the words of a sentence. A bold label or a list of links does not.
MARKED_UP = regex.any_of(
    r"[A-Za-z,] [*_~]+[A-Za-z0-9]|[A-Za-z][*_~]+,? [A-Za-z0-9$~]|[a-z]\*+[a-z]",
    r"(?:^|\n)_+[A-Za-z']+[ ,]|mailto:",
    r"(?: [a-z]+:?|^[A-Z][a-z]+) [`<\[*]+(?:https?://|[A-Za-z0-9_.+-]+@)",
    r" (?:to|with|at|from|cc) \[|[a-z] \[[A-Za-z ]+\]\([/.#]|[a-z,]\n> ?[A-Za-z]",
    r'=\n[A-Za-z ]|\\\n +\\| "\n[ \t]+"|[a-z]\\[.!-]',
    rf"(?:{NOT_JSON}(?s:.*)\\n|{_LINE_BREAK})[A-Za-z0-9]",
    rf"[a-z]''[a-z]|[a-z]{_FOOTNOTE} [A-Za-z]",
    *(_TAG, _COLOUR, _DEFANGED_AT, _DEFANGED_DOT, _SENTENCE_AS_CODE, _NAMED_ADDRESS),
    *(_QUOTED_WORD, _PAUSE, _AS_QUERY, _WRAPPED, LISTED),
)


def unmarked(text: str) -> str:
    if regex.contains(NOT_JSON, text):
        text = regex.substitute(ESCAPED_BREAK, "\n", text)
    text = spelled_out(text)
    for pattern, replacement in UNMARKING:
        text = regex.substitute(pattern, replacement, text)
    return text
