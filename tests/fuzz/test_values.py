"""Pickles, times, URLs and login files. Nothing here is connected to or opened."""

import json
import pickle
import re
import sqlite3
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from types import ModuleType
from unittest.mock import patch
from urllib.parse import quote

import polars as pl
from hypothesis import strategies as st

from memaudit.connectors.drivers.mysql import login as mysql_login
from memaudit.connectors.ingest.json_fields import instant
from memaudit.connectors.ingest.json_text import parsed
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.ingest.times import Calendar
from memaudit.systems.qdrant import inert_pickle
from memaudit.text import urls
from tests.fuzz.exports import marks
from tests.fuzz.mutation import TOKENS, as_text, mutated, pumped
from tests.systems import STORES

OPCODES = [bytes([code]) for code in b"().]}abestuRNKJGhq\x81\x85\x86\x8c\x8f\x90\x91\x93\x94"]
URLS = [
    b"postgresql://eva:Q1Z@db.example:5432/app?sslmode=require",
    b"mysql://eva@[::1]:3306/app?password=Q1Z&charset=utf8",
    b"https://db.example/collections/a?api_key=Q1Z",
    b"host=db.example password=Q1Z",
]
TIMES = [
    *(b"2026-04-02T02:00:00.123456+02:00", b"2026/4/2 2:00 pm", b"02.04.2026, 02:00", b"20260402"),
    *(b"Thu, 02 Apr 2026 02:00:00 EST", b"April 2nd, 2026 at 2:00", b"Thu Apr 2 02:00:00 2026"),
    *(b"1775095200", b"1.7750952e12", b"2461132.5", b"46114,5", b"9999-12-31T23:59:59-23:59"),
]
plain_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


class PointStruct:
    """Pickles as Qdrant's own class does."""

    __module__ = "qdrant_client.models"

    def __init__(self, payload):
        self.payload = payload

    def __getstate__(self):
        return {"__dict__": {"payload": self.payload}}


def pickled(payload, protocol=4):
    module = ModuleType(PointStruct.__module__)
    module.PointStruct = PointStruct
    with patch.dict(sys.modules, {"qdrant_client": module, module.__name__: module}):
        return pickle.dumps(PointStruct(payload), protocol)


def test_a_pickle_of_plain_data_reads_as_its_json(fuzz):
    def check(given):
        value, protocol = given
        read = inert_pickle.read_fields(pickled([value, value], protocol), "payload")
        assert read == [json.loads(json.dumps([value, value]))]

    fuzz.drawn(check, st.tuples(plain_data, st.integers(2, 5)), 100)


def test_a_damaged_pickle_is_json_or_a_bad_record(fuzz):
    storage = STORES / "mem0_qdrant/qdrant/collection/mem0/storage.sqlite"
    with closing(sqlite3.connect(f"{storage.as_uri()}?immutable=1", uri=True)) as db:
        samples = [point for (point,) in db.execute("SELECT point FROM points LIMIT 2")]
    at = datetime(2026, 4, 2, tzinfo=timezone(timedelta(hours=2)))
    samples += [pickled({"a": [at, at.date(), at.timetz(), {1}, b"x"], 2: timedelta(1)})] * 2

    def check(raw):
        with suppress(BadRecordError):
            assert json.dumps(inert_pickle.read_fields(raw, "payload")).startswith("[")

    fuzz.seeded(check, lambda rng: mutated(rng, rng.choice(samples), OPCODES), 4000)


def test_a_json_column_keeps_every_string_or_gives_a_fault(fuzz):
    sample = b'{"kind": "Q1Z", "content": {"Q2Z is": ["Q3Z\\n", 1.5], "api_key": "Q4Z\\u00e9"}}'

    def check(raws):
        for raw, (_, text, fault) in zip(raws, parsed(pl.Series(raws)).rows(), strict=True):
            assert fault or marks(raw.replace(b'Z":', b"")).keys() <= marks(text.encode()).keys()
            with suppress(BadRecordError):
                parse_json(raw)

    fuzz.seeded(check, lambda rng: [mutated(rng, sample) for _ in range(50)], 20)


def test_a_time_is_read_as_it_was_written(fuzz):
    def check(given):
        at, minutes = given
        at = at.replace(microsecond=0, tzinfo=UTC)
        local = at.astimezone(timezone(timedelta(minutes=minutes)))
        forms = [local.isoformat(), format_datetime(local), f"{local:%Y/%m/%d %I:%M:%S %p %z}"]
        forms += [f"{at.timestamp():.0f}", f"{at.timestamp():.0f}000", at.ctime()]
        assert Calendar().instants(pl.Series(forms))[0].to_list() == [at] * len(forms)
        assert instant(forms[0]) == instant(forms[3]) == at

    moments = st.datetimes(datetime(1974, 1, 1), datetime(2200, 1, 1))  # noqa: DTZ001
    fuzz.drawn(check, st.tuples(moments, st.integers(-720, 840)), 20)


def test_a_damaged_time_does_not_depend_on_its_neighbours(fuzz):
    calendar = Calendar("Europe/Berlin", "dmy")

    def check(raws):
        together = calendar.instants(pl.Series(raws))[0]
        [alone] = calendar.instants(pl.Series(raws[:1]))[0]
        assert together[0] in (alone, None) if raws[0][:1] in b"45" else together[0] == alone
        for raw in raws:
            instant(as_text(raw))

    digits = [*TOKENS, *(str(n).encode() for n in range(100))]
    fuzz.seeded(
        check, lambda rng: [mutated(rng, each, digits) for each in rng.sample(TIMES, 9)], 20
    )


def test_a_password_is_delivered_whole_and_never_shown(fuzz):
    def check(given):
        password = f"Q1Z{given}Q2Z"
        # Left raw, "@host?name=" could as well be the end of the URL.
        raw = [] if re.search(r"(?s)[@/].*\?\w+=", given) else [password.replace("%", "%25")]
        for spelled in (quote(password, safe=""), *raw):
            url = f"mysql://eva:{spelled}@db.example/app"
            assert urls.without_credentials(url) == "mysql://eva@db.example/app"
            assert not marks(urls.scrub(f"no {url}, nor {password}.", url).encode())
            login = mysql_login.login(url)
            assert (login["host"], login["password"]) == ("db.example", password.encode())

    pieces = st.sampled_from([*"@/?#:&=[]% \n1aé", "?a=", "?user=", "@h/", "://", "password="])
    fuzz.drawn(check, st.lists(pieces, max_size=6).map("".join), 200)


def test_a_damaged_url_or_login_file_is_read_or_refused(fuzz, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MYSQL_PWD", raising=False)
    saved = b'!include x\n[mysqld]\nskip-a\n[client]\nuser = eva # me\npassword="a#b"\n'

    def check(given):
        url, file = as_text(given[0]).replace("\n", ""), given[1]
        (tmp_path / ".my.cnf").write_bytes(file)
        assert isinstance(urls.scrub(url, url), str)
        assert mysql_login.login("mysql://db.example/app")["database"] == "app"
        assert mysql_login.login(url)["database"]

    fuzz.seeded(check, lambda rng: (mutated(rng, rng.choice(URLS)), mutated(rng, saved)), 200)


def test_a_repetitive_url_does_not_hang(fuzz):
    def check(raw):
        assert urls.without_credentials(as_text(raw))
        assert urls.with_escaped_password(as_text(raw))

    fuzz.seeded(check, lambda rng: pumped(rng, rng.choice(URLS), size=4000), 30)
