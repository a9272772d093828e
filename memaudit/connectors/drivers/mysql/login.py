"""Turns a mysql:// URL, MYSQL_PWD and ~/.my.cnf into PyMySQL's arguments."""

import configparser
import os
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from memaudit.documents import did_you_mean
from memaudit.errors import MemauditError
from memaudit.text import urls

_URL = re.compile(
    r"(?P<scheme>[^:+]+)[^:]*://(?:(?P<user>[^:]*)(?::(?P<password>[^@]*))?@)?"
    r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:/?@]*))(?::(?P<port>\d{1,5}))?"
    r"(?:/(?P<database>[^?@]*))?(?:\?(?P<query>.*))?",
    re.DOTALL,
)
# `charset` is accepted because applications' URLs have it. Text is always read as UTF-8.
_PARAMETERS = (
    *("user", "password", "unix_socket", "charset"),
    *("ssl_mode", "ssl_ca", "ssl_cert", "ssl_key"),
)
_TLS_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")


def login(url: str) -> dict[str, Any]:
    parts = _URL.fullmatch(urls.with_escaped_password(url))
    if not parts or not parts["database"]:
        raise MemauditError(
            f"{urls.without_credentials(url)} names no database. Use mysql://USER@HOST/DATABASE."
        )
    given = _parameters(parts["query"] or "")
    # Bytes, since PyMySQL would encode a string as Latin-1.
    password = unquote_to_bytes(parts["password"] or "") or os.fsencode(
        given.get("password") or os.environ.get("MYSQL_PWD") or _from_option_file("password") or ""
    )
    return {
        "host": parts["ipv6"] or parts["host"] or "localhost",
        "port": int(parts["port"] or (2881 if parts["scheme"].lower() == "oceanbase" else 3306)),
        "unix_socket": given.get("unix_socket"),
        "database": unquote(parts["database"]),
        "user": unquote(parts["user"] or "") or given.get("user") or _from_option_file("user"),
        "password": password,
        **_tls(given),
    }


def _parameters(query: str) -> dict[str, str]:
    given = {}
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        name = name.lower().replace("-", "_")
        if name not in _PARAMETERS:  # Ignoring a misspelt ssl_ca would drop the protection.
            raise MemauditError(
                f"The URL has an unknown parameter{did_you_mean(name, _PARAMETERS)}. "
                f"Use {', '.join(_PARAMETERS)}."
            )
        given[name] = unquote(value)
    return given


def _from_option_file(option: str) -> str | None:
    """Only credentials come from the option file: the URL alone says which server is read."""
    parser = configparser.RawConfigParser(allow_no_value=True, strict=False)
    try:
        with (Path.home() / ".my.cnf").open(errors="surrogateescape") as file:
            parser.read_file(line.strip() for line in file if not line.startswith("!"))
    except (OSError, RuntimeError):  # A container's user may have no home.
        return None
    except configparser.Error:  # Its message quotes the line.
        raise MemauditError("~/.my.cnf cannot be parsed. Repair it, or set MYSQL_PWD.") from None
    value = parser.get("client", option, fallback=None) or ""
    quoted = re.match(r"""(["'])(.*)\1""", value)
    return quoted[2] if quoted else value.partition("#")[0].strip() or None


def _tls(given: dict[str, str]) -> dict[str, Any]:
    implied = "required" if "ssl_cert" in given else "preferred"
    mode = given.get("ssl_mode", "verify_identity" if "ssl_ca" in given else implied).lower()
    if mode not in _TLS_MODES:
        raise MemauditError(f"Unknown ssl_mode. Use one of {', '.join(_TLS_MODES)}.")
    if mode in ("disabled", "preferred"):
        return {"ssl_disabled": mode == "disabled"}
    try:
        context = ssl.create_default_context(cafile=given.get("ssl_ca"))
        if "ssl_cert" in given:
            context.load_cert_chain(given["ssl_cert"], given.get("ssl_key"))
    except OSError as error:
        raise MemauditError(
            f"Cannot load the TLS files: {error.strerror}. Check ssl_ca, ssl_cert and ssl_key."
        ) from None
    # The certificates that MySQL makes for itself fail Python's strict checks of form.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = mode == "verify_identity"
    if mode == "required":
        context.verify_mode = ssl.CERT_NONE
    return {"ssl": context}
