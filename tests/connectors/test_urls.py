import random
from urllib.parse import unquote, urlsplit

import pytest

from memaudit.text.urls import with_escaped_password, without_credentials


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://u:p&key=x@h/d", "postgresql://u@h/d"),
        ("postgresql://u:1p?token=x@h/d?sslmode=require", "postgresql://u@h/d?sslmode=require"),
        ("postgresql://me@corp:pw@h/d", "postgresql://me@corp@h/d"),
        ("postgresql://h:5432/d?user=me@corp", "postgresql://h:5432/d?user=me@corp"),
        (
            "postgresql://[::1]:5/d?password=a@b&c&user=u",
            "postgresql://[::1]:5/d?password=***&user=u",
        ),
        ("postgresql:/u:pw@h/d", "postgresql:/u@h/d"),
        ("host=h password = 'a &b'", "host=h password=***"),
        ("stores/a@b.db", "stores/a@b.db"),
    ],
)
def test_credentials_are_removed(given, shown):
    assert without_credentials(given) == shown


def test_no_password_leaks_or_moves_the_host():
    rng = random.Random(5)
    for _ in range(2000):
        password = "".join(rng.choices([*"@/?#&=:[] \né\u2003xZ1", "key=", "%z"], k=6))
        url = f"postgresql://u:{password}@127.0.0.1:5/d"
        assert without_credentials(url) == "postgresql://u@127.0.0.1:5/d"
        parts = urlsplit(with_escaped_password(url))
        assert (parts.hostname, unquote(parts.password)) == ("127.0.0.1", password)


def test_an_api_key_is_removed_from_a_web_address():
    assert without_credentials("https://k3y@q.example:6333/x") == "https://q.example:6333/x"
    assert without_credentials("https://q.example/?api-key=k3y") == "https://q.example/?api-key=***"
