"""Credentials that their own shape gives away."""

from memaudit.text.regex import any_of
from memaudit.text.secrets.pieces import (
    ALNUM,
    FILLER,
    HYPHENATED_WORDS,
    START,
    URL64,
    SecretFormat,
    token,
)

_PEM_LABEL = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
# Keys get pasted into JSON, block quotes, comments and string literals.
_PEM_GAP = r"""(?:[\s>#"',]|\\+[nr])"""
_PEM_DIGIT = r"(?:[A-Za-z0-9+/=]|\\/)"
_PRIVATE_KEY = (
    rf"-----BEGIN {_PEM_LABEL}"
    rf"(?:{_PEM_GAP}*(?:Proc-Type: \S+|DEK-Info: [\w,-]+|(?:Version|Comment): [^\n\\]*))*"
    rf"{_PEM_GAP}*{_PEM_DIGIT}{{8,}}(?:{_PEM_GAP}+{_PEM_DIGIT}{{16,}})*"
    rf"(?:(?:{_PEM_GAP}|{_PEM_DIGIT}|\.\.\.)*-----END {_PEM_LABEL}"
    rf"|\r?\n[ \t]*{_PEM_DIGIT}+(?m:$)|\\n{_PEM_DIGIT}+|\s+{_PEM_DIGIT}+=)?"
)
# A program or a guide that looks for keys has the header, and then a word: no key begins so.
_PEM_HEADER_ALONE = rf"^-----BEGIN {_PEM_LABEL}{_PEM_GAP}+[A-Z]?[a-z]{{2,}}(?:=[A-Za-z]*)?$"
# Notes and chunkers cut a key at its blank line, which leaves a body that only its end gives away.
_PRIVATE_KEY_END = (
    r"(?m:^)(?:[A-Za-z0-9+/]{40,}=*\r?\n)+(?:[A-Za-z0-9+/=]+\r?\n){0,2}" rf"-----END {_PEM_LABEL}"
)

VENDOR_FORMATS = (
    SecretFormat("private-key", f"({_PRIVATE_KEY})", _PEM_HEADER_ALONE),
    SecretFormat("private-key-end", f"({_PRIVATE_KEY_END})", None),
    token("aws-access-key-id", "A[KS]IA[A-Z0-9]{16,}", START),
    token(
        "aws-secret-key",
        "[A-Za-z0-9/+]{40,}={0,2}",
        r"(?:(?i:aws[ _-]?secret(?:[ _-]?key)?|secret[ _-]?access[ _-]?key)(?: is)?"
        r"""|A[KS]IA[A-Z0-9]{16}(?: and| /)?)[\s"'`:=,\\]+""",
    ),
    token("aws-bedrock-key", "(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{40,}={0,2}", START),
    token(
        "github-token",
        rf"gh[pousr]_{ALNUM}{{20,}}|ghs_[0-9]+_eyJ[\w.-]+\w|github_pat_{ALNUM}{{12}}\w{{8,}}",
    ),
    token(
        "gitlab-token",
        rf"gl(?:pat|dt|rt|rtr|cbt|ptt|ft|oas|imt|soat|agent)-{URL64}{{20,}}(?:\.[0-9a-z]+)*",
    ),
    token("anthropic-key", rf"sk-ant-[a-z]+[0-9]+-{URL64}{{16,}}"),
    token("openrouter-key", rf"sk-or-v[0-9]-{ALNUM}{{20,}}"),
    SecretFormat(
        "openai-key",
        rf"{START}(sk-(?:(?:proj|svcacct|admin|ant|live|test|None)-{URL64}{{16,}}"
        rf"|{ALNUM}{{20}}{URL64}*))",
        any_of(FILLER, HYPHENATED_WORDS),
    ),
    token("google-api-key", rf"AIza{URL64}{{30,}}", START),
    token("google-oauth-secret", rf"GOCSPX-{URL64}{{20,}}"),
    token("google-oauth-token", rf"(?:ya29\.(?:[a-z]\.)?|1//0){URL64}{{30,}}", START),
    token("slack-token", r"(?:xox[abceprs]|xoxe\.xox[bp]|xapp|xwfp)-[0-9][A-Za-z0-9-]{10,}"),
    token(
        "slack-webhook",
        rf"T[A-Z0-9]+/(?:{ALNUM}+/)+{ALNUM}{{16,}}",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/",
    ),
    token("discord-webhook", rf"{URL64}{{30,}}", r"discord(?:app)?\.com/api/webhooks/[0-9]+/"),
    token("stripe-key", rf"(?:[sr]k_(?:live|test)|whsec)_{ALNUM}{{16,}}", START),
    token("huggingface-token", rf"hf_{ALNUM}{{30,}}", START),
    token("npm-token", rf"npm_{ALNUM}{{30,}}"),
    token("pypi-token", rf"pypi-AgE{URL64}{{30,}}"),
    token("sendgrid-key", rf"SG\.{URL64}{{20,}}\.{URL64}{{20,}}", START),
    token("twilio-key", "SK[0-9a-f]{32,}", START),
    token("azure-key", "[A-Za-z0-9+/]{40,}={0,2}", r"(?i:(?:Account|SharedAccess)Key)="),
    token("azure-sas", "[A-Za-z0-9%+/]{40,}={0,2}", r"(?:[?&]|&amp;)sig="),
    token("vault-token", rf"hv[sbr]\.{URL64}{{20,}}", START),
    token("databricks-token", "dapi[0-9a-f]{32,}(?:-[0-9])?", START),
    token("groq-key", rf"gsk_{ALNUM}{{30,}}"),
    token("xai-key", rf"xai-{ALNUM}{{40,}}"),
    token("perplexity-key", rf"pplx-{ALNUM}{{40,}}"),
    token("langsmith-key", r"lsv2_(?:pt|sk)_\w{30,}"),
    token("docker-token", rf"dckr_[op]at_{URL64}{{20,}}"),
    token("digitalocean-token", "do[opr]_v1_[0-9a-f]{40,}"),
    token("age-key", "AGE-SECRET-KEY-1[A-Z0-9]{40,}"),
    token("telegram-token", rf"[0-9]{{6,}}:AA{URL64}{{30,}}"),
    # It starts with the bot's number in base64.
    token(
        "discord-token",
        rf"[MNO][DTjz][AEIMQUYcgk][w-z0-5]{ALNUM}{{19,24}}\.{URL64}{{6,7}}\.{URL64}{{27,}}",
        START,
    ),
    token("matrix-token", rf"syt_{URL64}{{2,}}_[A-Za-z]{{20}}_{ALNUM}{{6}}", START),
    token("jwt", rf"eyJ{URL64}{{8,}}\.{URL64}{{8,}}\.{URL64}*(?:\.{URL64}{{8,}})*"),
)
