"""Credentials that are known by the words before them."""

from memaudit.text.regex import any_of
from memaudit.text.secrets.pieces import (
    ALNUM,
    CODE,
    END,
    FILLER,
    MATCH_END,
    QUOTE,
    REMARK,
    VALUE_END,
    WORDS,
    SecretFormat,
    after,
)

_SPELLED_OUT = r"(?i:pass(?:word|wd|phrase|code)|[_.](?:pwd|pw)|\b(?:pw|(?-i:[Pp]wd)))"
# `log_pass "..."` is a test's message, so this short form needs an assignment after it.
_PASSWORD = any_of(_SPELLED_OUT, "(?i:[_.]pass)")
_KEY = (
    r"(?i:(?:api|access|secret|private|auth|signing|encryption|master|license)[ _-]?key"
    r"|secret|(?:(?:public[ _-]?key|page|continuation|tik)[ _-]?)?token|credentials?)"
)
# The name may be quoted or in Markdown bold.
_ASSIGNED = rf"(?:\\?{QUOTE}|\*\*)?\]?[ \t]*(?::=|=>|:\*\* |[:=])[ \t]*"
_STATED = r"(?i:(?: (?:for|to|of|on)(?: \S+){1,4}?)?(?: (?:is|was)(?: now)?:?|:| set to| to))\s+"
_GIVEN = any_of(_ASSIGNED, _STATED)
_OPEN_QUOTE = rf"\\?{QUOTE}"

# A quote inside a value is one that more of the value follows.
_QUOTED = r"""[^\s"'`,)}](?:[^"'`\n\\]|\\[^"\n]|\\?["'`][^\s"'`,;.)}\]/>&])+"""
_FIRST = r"""[^\s"'`=\\]"""
_BARE = rf"{_FIRST}\S{{2,}}?"
_ARGUMENT = rf"""{_FIRST}\S*[^\s"'`.,;)]"""
# In prose, only a digit, a symbol or an inner capital tells a password from the next word.
# A chain of four words is a passphrase.
_NOT_A_WORD = any_of(
    r"[0-9!@#$%^&]\S{3,}?",
    rf"{_FIRST}\S*?(?:[0-9]|[!@#$%^&*_+=~]{ALNUM}|[a-z][A-Z])\S*?",
    r"[A-Za-z]+(?:-[A-Za-z]{4,}){3,}",
)
_TOO_SHORT = rf"\S{{0,3}}{MATCH_END}"
_SAME_COMMAND = r"(?:[ \t]+[^\s|;&]+|[ \t]+\\\n)*?[ \t]+"
_PASSWORD_OPTION = any_of(
    r"--(?:[a-z]+-)?pass(?:word|wd|phrase)?[ =]",
    rf"\b(?:mysql[a-z]*|mariadb(?:-dump)?){_SAME_COMMAND}-p",
    r"\bsshpass +-p *",
    rf"\b(?:(?:docker|podman|az) login|mongo(?:sh|dump)?){_SAME_COMMAND}-p +",
    rf"\bredis-cli{_SAME_COMMAND}-a +",
    rf"\bsqlcmd{_SAME_COMMAND}-P *",
    r"\s-pass(?:in|out)? pass:",
)
_OPTION_PROSE = rf"-|(?:flag|option|argument|parameter|and|or|to|is|on|in|for|with|when){END}"
_NOT_A_KEY = (
    CODE,
    WORDS,
    rf"[\w-]*(?:{FILLER})",
    r"(?:[A-Za-z][a-z]+[0-9]?[/-])+[A-Za-z][a-z]+$",
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T|$)",
    rf"v?[0-9]+(?:\.[0-9]+){{2,}}(?:[+-][\w.]+)*{QUOTE}?$",
    r"(?:[A-Z][A-Z0-9]*_)+(?:URL|URI|ID|HOST|NAME|PATH|FILE)(?:=|$)|[a-z]+[.,]\*$",
    r"pk_(?:live|test)_|ssh-(?:rsa|ed25519)|ecdsa-sha2-|BLOCK-----",
    r"[a-z_./-]+[0-9]{0,2}\.(?:json|ya?ml|toml|env|txt|pem)" + f"{QUOTE}?$",
    rf"[a-z_./-]+/[A-Za-z_-]+\.md{QUOTE}?$",
    r"[a-z]+/[a-z]+-[0-9]\.[0-9]$",  # A model
    # The name under which a vault keeps the secret.
    r"(?:(?:[A-Z]+[0-9]{0,2}|[a-z]+[0-9]{0,2})[_./-])+(?i:key|token|secret|password|credentials?)"
    + rf"(?:[_-]v?[0-9]{{1,2}})?{QUOTE}?$",
)


def _unless(start: str, secret: SecretFormat) -> SecretFormat:
    """Also spares a match that begins with `start`."""
    return secret._replace(unless=f"^{start}|{secret.unless}")


_PUBLIC = "(?i:public|page|continuation|tiktoken)"
# did_pass = hit_rate >= 0.5, or "h1_pass": h1_pass
_VERDICT = r"""_pass(?: =|":) [a-z]+[0-9]?(?:[_.][a-z]+[0-9]?)+,?\s$"""
_JOINS_A_PATH = r"(?:\.|(?:path|dir|file|[a-z]_[a-z]+) = |return )root / "
_USER = r"[\w.@\\-]+"
_LOGIN = r"(?i:\b(?:log-?(?:in|on)s?|sign-?in|credentials?|creds|user(?:name)? ?/ ?pass(?:word)?))"
# A weak label needs a value with a letter, and no count, path or file name.
_NOT_MIXED = (
    CODE,
    REMARK,
    rf"(?:\S{{0,5}}|[^A-Za-z]*|v[0-9.]+|\S*/\S*|\S*\.[a-z]{{2,4}}){MATCH_END}",
)
_FOREIGN_PASSWORD = any_of(
    r"(?i:passwort|kennwort|contrase(?:ñ|n)a|mot de passe|\bsenha|palavra-passe|wachtwoord"
    r"|has(?:ł|l)o|l(?:ö|o)senord|kata sandi|parola d'ordine|clave de acceso)",
    "[Пп]ароль|ПАРОЛЬ|[Şş]ifre(?:si|m)?|[Mm]ật khẩu|كلمة (?:المرور|السر)|पासवर्ड",
    "密码|密碼|口令|パスワード|비밀번호",
)
_FOREIGN_GIVEN = any_of(
    _ASSIGNED,
    r"(?: \S+){0,4}?(?: (?:ist|lautet|es|est|é|è|is|är|to|jest|adalah|là|это|هي|-|—):?| ?:) +",
    r" ?(?:[是为為は는은]:?|[是为為]?\x{FF1A}) ?",
)
_FOREIGN_OPEN = rf"(?:{_OPEN_QUOTE}|[「«“„])?"
# Chinese and Japanese put no space after it.
_ASCII_VALUE = r"[!#-&*+0-9@-Z^_a-z](?:[!-~]*[!#-&*+0-9=@-Z^_a-z])"
_COOKIE_VALUE = r"[\w%+/:.|~-]{15,}[\w%+/-]=*"

LABELLED_FORMATS = (
    after(
        "url-password",
        r"""://[^\s:/?#"'<>\[]*:""",
        r"""[^\s/"<>]+|[^\s/"<>@0-9][^\s"<>@]*""",
        r"@[\w\[${]",
        r"(?i:pass(?:word)?|pwd|\*+|x+|\$[a-z_]+|\{\w*\}|\[[a-z_-]+\]|your[a-z_-]*)@",
    ),
    after(
        "authorization",
        rf"(?i:authorization{_ASSIGNED}(?:{_OPEN_QUOTE})?(?:bearer|basic|token|bot|apikey)) +",
        r"[\w.~+/%-]{5,}[\w+/-]=*",
        "",
        r"(?:[A-Z_]+|[A-Za-z][a-z_-]*)$",
    ),
    after("bearer-token", r"\b(?i:bearer) +", r"[\w.~+/%-]{15,}[\w+/-]=*", "", WORDS),
    after(
        "url-token",
        r"(?:[?&#]|&amp;)(?i:(?:[a-z]+[_-])*(?:token|secret|signature|sig|password|pwd)"
        r"|(?:(?:api|access|auth|subscription)[_-]?)?key|auth)=",
        r"[\w.~%+/-]{7,}[\w%+/-]=*",
        "",
        WORDS,
    ),
    after("command-password", _PASSWORD_OPTION, _ARGUMENT, "", _OPTION_PROSE),
    after("quoted-command-password", _PASSWORD_OPTION + _OPEN_QUOTE, _QUOTED),
    after(
        "curl-password",
        rf"""\bcurl{_SAME_COMMAND}(?:-u *|--(?:proxy-)?user[ =]){QUOTE}?[^\s:"']*:""",
        _ARGUMENT,
    ),
    after(
        "quoted-password",
        any_of(
            any_of(_PASSWORD + _GIVEN, f"{_SPELLED_OUT} ") + _OPEN_QUOTE,
            # In lower case and before a backtick, this is prose.
            rf"""IDENTIFIED BY {_OPEN_QUOTE}|(?i:identified by) \\?["']""",
        ),
        _QUOTED,
        "",
        r"(?i:(?:[a-z]+ )*password |(?:must|please|at least) )",
    ),
    after(
        "password", rf"(?:(?:{_PASSWORD}|;PWD|SSHPASS)=|<(?i:password)>)", _BARE, VALUE_END, CODE
    ),
    _unless(
        _VERDICT,
        after(
            "stated-password", _PASSWORD + _GIVEN, _NOT_A_WORD, VALUE_END, CODE, REMARK, _TOO_SHORT
        ),
    ),
    after(
        "named-password",
        r"(?i:\bpassword) ",
        r"[A-Za-z][\w!@#$%^&*-]*[0-9](?:\S*[\w!@#$%^&*])?",
        "",
        CODE,
        REMARK,
        r"\S{0,5}$",
    ),
    # A plain word counts only where it ends the line or the sentence.
    after(
        "word-password",
        any_of(
            rf"{_PASSWORD}(?:: | = )",
            r"(?i:(?:\b(?:my|our|his|her|their|wi-?fi|admin|root|db|database)|'s)"
            r"(?: \w+)? pass(?:word|phrase) is )",
        ),
        "[A-Za-z][A-Za-z-]{4,}[A-Za-z]!*",
        r"(?:[.,]\s|\.?\r?(?m:$))",
        CODE,
        REMARK,
    ),
    after("short-password", r"\b(?i:pass) ?= ?" + f"{QUOTE}?", _NOT_A_WORD, VALUE_END, *_NOT_MIXED),
    _unless(
        _JOINS_A_PATH,
        after(
            "user-password",
            any_of(
                rf"{_LOGIN}{any_of(_GIVEN, ' (?i:are|as|with) ', ' ')}{QUOTE}?{_USER}{QUOTE}? ?/ ?",
                rf"\b(?:[Aa]dmin|root){QUOTE}? / ",
                _JOINS_A_PATH,
                rf"\b(?i:user(?:name)?|login) ?[:=] ?{_USER}[,;/\s]+(?i:pass): ?",
            )
            + f"{QUOTE}?",
            _NOT_A_WORD,
            VALUE_END,
            *_NOT_MIXED,
        ),
    ),
    after(
        "translated-password",
        _FOREIGN_PASSWORD + _FOREIGN_GIVEN + _FOREIGN_OPEN,
        _ASCII_VALUE,
        "",
        CODE,
        REMARK,
        r"(?:\S{0,5}|[A-Za-z][a-z]*(?:['-][A-Za-z][a-z]*){0,2}[!*]*|[A-Z]+|[0-9]+[./-][0-9./-]+)$",
    ),
    after(
        "session-cookie",
        r"(?:\b(?:sessionid|PHPSESSID|JSESSIONID|connect\.sid|ASP\.NET_SessionId|user_session"
        r"|laravel_session)|__(?:Secure|Host)-[\w.-]+)=",
        _COOKIE_VALUE,
        "",
        *_NOT_A_KEY,
    ),
    after(
        "cookie",
        rf"(?i:\bcookies?){any_of(_GIVEN, ' ')}(?:{_OPEN_QUOTE})?(?:[\w.-]+=[^\s;]*; ?)*?"
        r"[\w.-]*(?i:sess|sid|auth|token|jwt|login|remember)[\w.-]*=",
        _COOKIE_VALUE,
        "",
        *_NOT_A_KEY,
    ),
    _unless(
        _PUBLIC,
        after(
            "quoted-api-key",
            _KEY + _ASSIGNED + _OPEN_QUOTE,
            r"""[^\s"'`\\]{10,}""",
            _OPEN_QUOTE,
            *_NOT_A_KEY,
        ),
    ),
    _unless(
        _PUBLIC,
        after(
            "api-key",
            rf"{_KEY}{any_of(_GIVEN, ' ')}(?:{_OPEN_QUOTE})?",
            # An ampersand belongs to the value unless the next parameter follows it.
            r"[\w+/][\w.~+/!@#$%^*-]{8,}[\w+/!@#$%^*-]=*(?:&\w*[!@#$%^*(+][^\s\"'`]*)?",
            "",
            *_NOT_A_KEY,
        ),
    ),
)
