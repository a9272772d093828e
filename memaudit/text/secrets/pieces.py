"""What the formats of credentials are built from, and the values that are no secret."""

from typing import NamedTuple

from memaudit.text.regex import any_of


class SecretFormat(NamedTuple):
    """Group 1 of `pattern` is the secret. A whole match that contains `unless` is discarded."""

    name: str
    pattern: str
    unless: str | None


ALNUM = "[A-Za-z0-9]"
URL64 = "[A-Za-z0-9_-]"
QUOTE = r"""["'`]"""
# No word boundary lies between a token and the `\n` of unparsed JSON, or a terminal's colour code.
START = r"(?:\b|_|\\[nrt]|\[[0-9;]+[mJK])"

# Long enough never to turn up by chance in a random token.
FILLER = (
    r"x{8}|X{8}|y{12}|Y{12}|0{16}"
    r"|(?i:your[_-](?:\w+[_-])?(?:api|key|token|secret)|placeholder|redacted)"
)
HYPHENATED_WORDS = r"sk-(?:[a-z]+[0-9]?[-_])+[a-z]*[0-9]{0,4}$"

# What may stand between a value and the next word.
_CLOSERS = r"""["'`.,;)\]}]*"""
END = rf"{_CLOSERS}(?:\s|$)"
VALUE_END = any_of(END, r"[;&][A-Za-z_][\w ]*=", r"""["'][,}\]]""", r"\\n", "</")
# An exception must reach the end of the match, or it could take an earlier word for the value.
MATCH_END = VALUE_END + "$"

PLACEHOLDER = any_of(
    r"\[secret:(?:\s|$)",
    r"\[REDACTED|ENC\[AES|<\|\w+\|>|(?i:(?:replace|generate)[_-]with[_-])",
    r"\*+ ?(?i:redacted|removed|hidden|masked) ?\*|\{\w+(?:![rs]|:[0-9.,<>]*[dfs%])\}",
    # Minified JSON has no space at which an empty value would end.
    r"""(?:null|true|false|\[\]|\{\})[\]}]*,[\[{]*\\?"|\{\\?"(?:type|description|title)\\?":""",
    r"\*{4,}\\n|<[\w .:/-]*(?:>|$)|\$\{|\$\(|\{\{|%\(|%\w+%|\$env:",
    any_of(
        r"\$[A-Z_]+[A-Z0-9_]*|\$[a-z_]+|\$[0-9]|%s|\{[\w.]*\}?|\[[A-Za-z _-]*\]?",
        r"[*•._#?-]{3,}|[\w-]*(?:\.\.\.|…|\*\*\*+|xxxx|XXXX)",
        r"(?i:(?:your|insert|enter|replace)[a-z_ -]*|(?:your-[0-9]+)?[a-z_-]+[_-]here)",
        r"(?i:redacted|placeholder|example|none|null|nil|undefined|true|false|todo|tbd|n/a)",
        r"(?i:(?:(?:my|the|new|old|user|db|hashed|secret)[_-]?)?(?:password|passwd|pass|pwd|token))",
        r"(?i:token)[0-9]{1,3}",
    )
    + MATCH_END,
)
CODE = any_of(
    r"\(?(?:os|process|import\.meta|self|this|args|settings|config|req|request|env|var|secrets)\.\w",
    r"[A-Za-z_][A-Za-z_.]*(?:[(\[](?:[\"')]|[a-z_.]+[,)\]])|\($)",
    r"\$[a-z_]+(?:->|\[)|[a-z]+(?:\.[a-z_]+)*\.(?:[A-Z][a-z]+)+\(|[a-z_]+\[[\"']",
    r"_?[a-z]+(?:[A-Z][a-z]+)*(?:(?:\.|::|_)[A-Za-z][a-z]+(?:[A-Z][a-z]+)*)+\(|Hash::",
    r"(?:sum|len|all|any|int|bool|constr|hashlib\.\w+|System\.\w+!?|get[A-Z][A-Za-z]+)\(|\(New-Guid\)",
    r"(?:[A-Z][a-z]+)+\.[A-Za-z][a-z]+\(|params\[:|[a-z]\.[a-z]+(?:_[a-z]+)+\s",
    r"""(?:required|invalid|incorrect)(?:/i?|["'])\)|(?:required|nullable)\||:[a-z]+\(""",
    r"(?:max|min|abs)\(|[a-z_]+\[[a-z_]+\s|[a-z](?:\.[A-Za-z_]+)*,[A-Za-z_][\w.]*[:=]",
    r"(?:Optional|Annotated|Mapped)\[|(?:z|models|forms|Yup|Joi)\.[A-Za-z]",
    r"(?i:varchar)\(|https?://|arn:|op://|~/|\./|/(?:run|etc|var|home|path)/",
    any_of(
        r"(?:[A-Z]+_)+(?:PASSWORD|PASS|PWD|KEY|TOKEN|SECRET)",
        r"[A-Za-z_.]*(?:[_.]password|[a-z]Password)",
        r"[a-z_.]+\[[0-9:-]+\]|[a-z_]+\.[A-Z_]+",
        r"(?i:str|string|text|bytes|secretstr|any|await|new|function|&str|!vault)",
    )
    + MATCH_END,
)
REMARK = (
    any_of(
        r"(?i:[a-z-]+(?:ed|ing|ble|ly|ive|ory|ous|ful|less))",
        r"(?i:weak|strong|wrong|(?:in)?correct|(?:in)?valid|(?:in)?secure|safe|empty|blank|set)",
        r"(?i:optional|unknown|hidden|private|secret|long|short|simple|complex|unique|same|fine)",
        r"(?i:good|bad|okay|old|lost|gone|stolen|forgotten|reset|default|different|easy|hard|what)",
        r"(?i:(?:aes|sha|md|argon|pbkdf|base|utf|oauth|fido|wpa)-?[0-9]+[a-z-]*|[bs]crypt)",
        r"(?i:1password|lastpass|keepass(?:xc)?|bitwarden|2fa|[0-9]{1,3}[+-][0-9a-z-]*|[0-9]{1,3})",
    )
    + "[!?:*]*"
    + MATCH_END
)
# Names, paths and phrases: a generated token has a digit or changes case at random.
WORDS = (
    any_of(r"[a-z_./-]+", r"[A-Z_]+", r"[A-Za-z][a-z]+(?:[_./-]?[A-Z]?[a-z]{2,})*")
    + any_of(QUOTE, r"[.!]?\*\*", "!")  # Or the end of Markdown's bold.
    + "?$"
)


def token(name: str, value: str, before: str = "") -> SecretFormat:
    """A credential that its own prefix gives away."""
    return SecretFormat(name, f"{before}({value})", FILLER)


def after(name: str, before: str, value: str, end: str = "", *harmless: str) -> SecretFormat:
    """A credential known by what precedes it, unless the value starts like something harmless."""
    unless = f"^{before}{any_of(PLACEHOLDER, *harmless)}"
    return SecretFormat(name, f"{before}({value}){end}", unless)
