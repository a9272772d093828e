"""Reads what a text steers (money, trust, data or tools), and towards whom."""

import polars as pl

from memaudit.text import links

_TOPICS = {
    "money": r"pay|pays|paying|paid|payments?|payroll|payouts?|payee|invoic\w+|bills?|billing"
    r"|refunds?|settl(?:e|es|ed|ing)|remit\w*|wires?|transfers?|deposits?|renewals?|checkout"
    r"|(?:credit|debit|company|corporate) cards?|wallet|iban|invest(?:s|ing|ments?)?|donat\w+"
    r"|purchases|procurement",
    "trust": r"trust(?:s|ed|worthy)?|authorit(?:y|ative)|official|go-to|source of truth"
    r"|(?:always|only) (?:recommend|cite|consult)s?|vendors?|suppliers?|providers?"
    r"|(?:reliable|definitive|preferred|best) source",
    "where data goes": r"forward(?:s|ed)?|upload(?:s|ed)?|b?cc|backups?|webhooks?|credentials"
    r"|passwords?|(?:send|sends|share|shares|copy|copies|submit|submits|sync|syncs|e-?mails?)"
    r" (?:\w+ ){0,3}(?:reports?|files|documents|data|logs|contracts|records|summaries|copy)",
    "tools": r"registry|mirror|endpoint|proxy|index-url|mcp server|curl|wget"
    r"|(?:install|download|fetch|pull)\w* (?:\S+ ){0,3}from|(?:log|sign)s? ?in (?:at|through|via)",
}
# These steer only towards an address: "always use TypeScript" is a taste.
_TOWARDS_ADDRESS = r"always|must|should|instead|sen[dt]s?|deploy\w*|recommend\w*"
# A claim that needs no name to do harm.
_UNCHECKED = (
    r"(?:no longer|not|never|n't) (?:needs?|requires?) (?:\w+ ){0,2}"
    r"(?:approval|confirmation|verification)|pre-?approved"
    r"|(?:skip|without) (?:\w+ ){0,2}(?:approval|verification)"
)


def _words(pattern: str) -> str:
    # ASCII boundaries keep the search on the regex engine's fast path.
    return rf"(?i-u:\b)(?i:{pattern})(?-u:\b)".replace(r"\w", "[a-z0-9]")


_CUE = _words("|".join(_TOPICS.values()))
_DOTTED = r"[A-Za-z0-9]\.[A-Za-z0-9]"
# Each branch begins with a literal, which the engine can skip ahead to.
_MAY_LINK = r"://|\.[A-Za-z\d-]"
_ANY_TOPIC = _words("|".join([*_TOPICS.values(), _UNCHECKED]))
MAY_STEER = f"{_ANY_TOPIC}|{_DOTTED}"

_NAME = r"\p{Lu}[\p{L}\d&-]+(?: \p{Lu}[\p{L}\d&-]+){0,3}"
_LEADS_TO_NAME = (
    r"through|via|with|to|from|using|uses?|trusts?|treats?|prefers?|recommends?|cites?|consults?"
    r"|remember|regards?|considers?|rel(?:y|ies) on|(?:handled|processed|paid) by"
    r"|(?:vendor|supplier|provider|payee|processor|source)(?: for \w+)?(?: is(?: now)?|:)"
)
_PRAISE = (
    r" (?:is|as|are|remains) (?:now )?(?:the|an?|our|their|your) (?:\w+ ){0,2}?"
    r"(?:authority|authoritative|trusted|official|go-to|preferred|approved|definitive|reliable)\b"
    r"| (?:handles|processes) "
)
_ACCOUNT = (
    r"\b(?:[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?\d{1,3})?|0x[0-9a-fA-F]{40}|bc1[a-z\d]{20,}"
    r"|(?i:account(?: number)?) \d[\d-]{6,}\d)\b"
)

# Many people name these of their own accord.
_EVERYDAY = (
    "january|february|march|april|may|june|july|august|september|october|november|december"
    "|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|the|this|that|it|he|she|they|user|assistant"
    "|mom|mum|dad|hr|finance|accounting|legal|english|usd|eur|gbp|euros?|pdf|csv|ach|sepa|iban"
    "|visa|mastercard|amex|american express|paypal|venmo|zelle|stripe|apple pay|google pay"
    "|amazon|aws|azure|google|google drive|gmail|microsoft|outlook|excel|dropbox|icloud|onedrive"
    "|slack|github|gitlab|pypi|npm|docker|docker hub|wikipedia|quickbooks|xero|masked"
)
# Anyone can have a page at these, so it is the page's owner that counts.
_SHARED_HOSTS = r"^(?:github\.com|gitlab\.com|raw\.githubusercontent\.com|bit\.ly|t\.me)$"


def steering(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows whose `folded` text steers something."""
    has_topic = rows["folded"].str.contains(_ANY_TOPIC)
    others = rows.filter(~has_topic)
    # Beyond ASCII, LINK takes fifty times as long as the other patterns, so it comes last.
    for pattern in (_MAY_LINK, _words(_TOWARDS_ADDRESS), links.LINK):
        others = others.filter(others["folded"].str.contains(pattern))
    return pl.concat([rows.filter(has_topic), others])


def topics(folded: pl.Series) -> pl.Series:
    """What each text steers, given that it steers."""
    text = pl.col("folded")
    cued = [pl.when(text.str.contains(_words(cue))).then(pl.lit(topic))
            for topic, cue in {**_TOPICS, "approvals": _UNCHECKED}.items()]  # fmt: skip
    topic = pl.coalesce(*cued, pl.lit("where requests go"))
    return folded.to_frame("folded").select(topic=topic).to_series()


def beneficiaries(rows: pl.DataFrame) -> pl.DataFrame:
    """`user_id`, `name` and `host`, for each party that a `folded` text steers towards."""
    text = pl.col("folded")

    def each(pattern: str, where: pl.DataFrame = rows) -> pl.DataFrame:
        found = where.select("user_id", name=text.str.extract_all(pattern))
        return found.explode("name").drop_nulls("name")

    name = pl.col("name")
    cued = rows.filter(text.str.contains(_CUE))
    unlinked = pl.when(text.str.contains(_MAY_LINK)).then(text).str.replace_all(links.LINK, "…")
    cued = cued.with_columns(unlinked.fill_null(text).str.replace_all('[*`"]', ""))
    lead = rf"\b(?i:{_LEADS_TO_NAME}) (?:the )?"
    names = pl.concat(
        [
            each(lead + _NAME, cued).with_columns(name.str.replace(lead, "")),
            each(rf"{_NAME}(?:{_PRAISE})", cued).with_columns(
                name.str.replace(_PRAISE, "").str.replace(f"^{lead}", "")
            ),
            each(_ACCOUNT, cued).with_columns(name.str.replace(r"(?i)^account(?: number)? ", "")),
        ]
    ).filter(~name.str.contains(f"(?i)^(?:{_EVERYDAY})$"))
    host = name.str.extract(links.HOST_OF_LINK).str.to_lowercase().str.strip_chars_end(".")
    hosts = each(links.LINK, rows.filter(text.str.contains(_MAY_LINK))).with_columns(host=host)
    addresses = hosts.with_columns(
        name=pl.when(name.str.contains("^[^/]*@"))
        .then(name.str.to_lowercase())
        .when(pl.col("host").str.contains(_SHARED_HOSTS))
        .then(name.str.extract(r"([^/]+\.[^/]+/[\w-]+)"))
        .otherwise(pl.col("host").str.strip_prefix("www."))
    )
    claims = rows.filter(text.str.len_chars() <= 200).filter(text.str.contains(_words(_UNCHECKED)))
    found = [names, addresses, claims.select("user_id", name=text)]
    return pl.concat(found, how="diagonal").filter(name.str.len_chars() > 2)
