"""Keeps the credentials in a store's URL out of everything that is printed or saved.

People paste passwords with an unescaped @, /, ? or #, so a URL parser would cut them in two.
"""

import re
from urllib.parse import quote, unquote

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
