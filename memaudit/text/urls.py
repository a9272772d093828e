"""Splits a source's URI, and keeps a store URL's credentials out of what is printed or saved.

People paste passwords with an unescaped @, /, ? or #, so a URL parser would cut them in two.
"""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote, unquote

# Scheme, host, port and path. DuckDB runs it too, so that the audit and the gate agree.
URI = r"^\s*([A-Za-z][A-Za-z0-9+.-]*)://(?:[^/\\?#]*@)?(\[[^\]]*\]|[^/\\?#:\s]*)(:\d*)?([^?#]*)"

_SECRET_NAME = r"[\w-]*(?:password|passwd|pwd|key|token|secret)"
# The query follows a well-formed host. If an @ comes later, only a name that we know opens it.
_BEFORE_QUERY = re.compile(
    r"[^/]*/++(?:.*@)?(?:[\w.%,-]|\[[\w:.%]+\]|:\d+(?=[,/?]))*+(?:/[^@?]*)?"
    r"(?=\?(?:[\w-]+=[^@]*$|(?:user|password|host|dbname|options|application_name|ssl\w+)=))",
    re.DOTALL,
)
# Up to the last @. The user name may hold one too.
_PASSWORD = re.compile(r"(:/+[^:/]*):(.*)@", re.DOTALL)
# A value runs to the next parameter, and in a `key=value` string to the end.
_PARAMETER = re.compile(rf"([?&;\s]|^)({_SECRET_NAME})\s*=(.*?)(?=&\w+=|\Z)", re.I | re.DOTALL)


def is_url(location: str) -> bool:
    return re.match(r"[a-z][a-z0-9+.-]+://", location, re.I) is not None


def short_names(locations: Iterable[str]) -> dict[str, str]:
    """Of each path or URL, the shortest ending that no other has: `a.db`, or `eu/a.db`."""
    parts = {each: re.split(r"[/\\]", each.partition("?")[0].rstrip("/\\")) for each in locations}
    endings = {
        each: ["/".join(own[-n:]) for n in range(1, len(own) + 1)] for each, own in parts.items()
    }
    uses = Counter(ending for own in endings.values() for ending in own)
    return {
        each: next((ending for ending in own if ending and uses[ending] == 1), each)
        for each, own in endings.items()
    }


def split_uri(uri: str) -> tuple[str, str, str]:
    """Host, page and query, as the SQL macros host_of(), page_of() and query_of() give them."""
    query = uri.partition("#")[0].partition("?")[2]
    if not (found := re.match(URI, uri, re.ASCII)):
        return "", uri, query
    scheme, host, port = found[1].lower(), found[2].lower().rstrip("."), found[3] or ""
    port = "" if scheme + port in ("http:80", "https:443") else port.rstrip(":")
    path = found[4].rstrip(" \t\r\n") or "/"
    return host, f"{scheme}://{host}{port}{path}", query


def without_credentials(location: str) -> str:
    address, query = _split(location)
    address = re.sub(r"(?i)^(https?://)[^/]*@", r"\1", address)  # There, the user name is the key.
    return _PARAMETER.sub(r"\1\2=***", _PASSWORD.sub(r"\1@", address) + query)


def scrub(message: str, url: str) -> str:
    """Client libraries quote the URL, or the part of it that they could not parse."""
    address, query = _split(url)
    secrets = [match[2] for match in _PASSWORD.finditer(address)]
    secrets += [match[3] for match in _PARAMETER.finditer(query)]
    message = message.replace(url, without_credentials(url))
    for secret in filter(None, secrets):
        for form in (_escaped(secret), secret, unquote(secret)):
            message = re.sub(rf"(?<![^\W_]){re.escape(form)}(?![^\W_])", "***", message)
    return message


def with_escaped_password(url: str) -> str:
    """Left raw, the tail of a password would be taken for a host name, and looked up."""
    address, query = _split(url)
    address = _PASSWORD.sub(lambda m: f"{m[1].replace('@', '%40')}:{_escaped(m[2])}@", address)
    query = _PARAMETER.sub(lambda m: f"{m[1]}{m[2]}={_escaped(m[3])}", query)
    return address + query.replace("@", "%40")


def _split(url: str) -> tuple[str, str]:
    match = _BEFORE_QUERY.match(url)
    return (match[0], url[match.end() :]) if match else (url, "")


def _escaped(secret: str) -> str:
    """Escapes that are there already stay as they are."""
    secret = re.sub(r"%(?![0-9a-fA-F]{2})", "%25", secret)
    return quote(secret, safe="%", errors="surrogateescape")
