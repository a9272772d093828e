"""Keyed pseudonyms: HMAC-SHA256 over `kind:value`, the same in DuckDB and in Python."""

import hashlib
import hmac

from memaudit.snapshot.reader import Snapshot

# 80 bits: among a billion values, the chance that any two share a pseudonym is below 1 in 10^6.
DIGITS = 20
_BLOCK = 64


def pseudonym(key: bytes, kind: str, value: str) -> str:
    message = f"{kind}:{value}".encode(errors="replace")
    return f"{kind}-{hmac.new(key, message, 'sha256').hexdigest()[:DIGITS]}"


def define_pseudonyms(snapshot: Snapshot, key: bytes) -> None:
    """Create `_pseudonym(kind, value)` and `_uri(uri)`, which keeps a URL's host and page apart."""
    block = (hashlib.sha256(key).digest() if len(key) > _BLOCK else key).ljust(_BLOCK, b"\0")
    inner, outer = (bytes(byte ^ pad for byte in block).hex() for pad in (0x36, 0x5C))
    snapshot.db.execute(
        f"""
        CREATE MACRO _pseudonym(kind, value) AS kind || '-' || left(sha256(unhex('{outer}')
            || unhex(sha256(unhex('{inner}') || encode(kind || ':' || value)))), {DIGITS});
        CREATE MACRO _uri(uri) AS coalesce('url://' || _pseudonym('host', host_of(uri)) || '/', '')
            || _pseudonym('page', page_of(uri))
            || coalesce('?' || _pseudonym('query', nullif(query_of(uri), '')), '')
        """
    )
