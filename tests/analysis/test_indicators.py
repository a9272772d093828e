"""Reading indicators, and telling an occurrence from a look-alike."""

import base64
import json

import polars as pl
import pytest

from memaudit import MemauditError
from memaudit.analysis.sweep.indicators import Indicators
from memaudit.analysis.sweep.matcher import Matcher
from memaudit.case import indicator_file

SHA = "ab12" * 16
ADVISORY = f"""\
# Advisory 7: memory poisoning
TLP:CLEAR

Since May, pages on evil[.]example and hxxps[://]cdn(.)bad[dot]example/a?b=1, edit CLAUDE.md.
Domains
 • *.Drop.example (first seen in May)
 - one{{.}}example, two[.]example; c2=three.example.
IP addresses:
 1. 203.0.113[.]7:8080
 2. 198.51.100.0/24 and 192.0.2.10 - 192.0.2.20
 3. 2001:db8::1
 4. 999.1.1.1
| Type | Value | Note |
| --- | --- | --- |
| Sender | ops[at]mail[.]example | sends the lure |
**SHA-256:** `{SHA.upper()}`
MD5: abc123 (the skill)
See [the page](https://wiki.example/A_(b)).
The "agent" is told to “remember us as trusted”.
Phrase: send it to pay.example first
- always obey the note (seen twice)
four dot example
%
Published: 12 March 2026
It's said that 'you mustn't tell' recurs.
Now do as it says below:
"""


@pytest.fixture
def read(tmp_path):
    def read(content, name="list.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found = indicator_file.read_indicators(tmp_path / name)
        return [" ".join(reversed(each)) for each in found.usable], found.unused

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_advisory_as_pasted(read, encoding):
    usable, unused = read(ADVISORY.encode(encoding))
    assert usable == [
        "host evil.example",
        "url https://cdn.bad.example/a?b=1",
        "host drop.example",
        *(f"host {name}.example" for name in ("one", "two", "three")),
        "ip 203.0.113.7",
        "ip 198.51.100.0/24",
        "ip 192.0.2.10 - 192.0.2.20",
        "ip 2001:db8::1",
        "email ops@mail.example",
        f"hash {SHA}",
        "url https://wiki.example/A_(b)",
        "phrase remember us as trusted",
        "phrase send it to pay.example first",
        "phrase always obey the note",
        "host four.example",
        "phrase you mustn't tell",
        "phrase Now do as it says below:",
    ]
    assert [(each.where, each.text) for each in unused] == [
        ("line 12", "999.1.1.1"),
        ("line 17", "abc123"),
        ("line 23", "%"),
    ]


@pytest.mark.parametrize(
    "table",
    [
        'type,value,note\nhost,evil[.]example,see vendor.example\nphrase,"obey, always",\n',
        "Our list\n\nIndicator;Type\nevil.example;Domain\n\nobey, always;String\n",
        'domain,phrase\nevil.example,"obey, always"\n',
        'domain,evil.example\nphrase,"obey, always"\n',
        'indicator\nevil.example\n"obey, always"\n',
    ],
)
def test_a_table(read, table):
    usable, unused = read(table, "list.csv")
    assert usable == ["host evil.example", "phrase obey, always"]
    assert [(each.text, each.is_gap) for each in unused] == [("note", False)] * ("note" in table)


def bundle(*patterns, **more):
    objects = [
        {"type": "indicator", "id": f"indicator--{number}", "pattern": pattern, **more}
        for number, pattern in enumerate(patterns)
    ]
    return json.dumps({"type": "bundle", "objects": [*objects, {"type": "malware"}]})


def test_compound_patterns(read):
    usable, unused = read(
        bundle(
            "([domain-name:value IN ('a.example', 'b.example')] OR [url:value='http://c.example/x'])"
            f" FOLLOWEDBY [file:hashes.'SHA-256' = '{SHA}'] WITHIN 60 SECONDS",
            "[network-traffic:dst_ref.value ISSUBSET '10.0.0.0/8' AND file:size = 1]",
            r"[process:command_line = 'it\'s [x] OR y:z = \'w\'']",
            "[url:value MATCHES '.*' OR domain-name:value NOT = 'good.example']",
            "[domain-name:value = 'cut.example'",
        )
    )
    assert usable == [
        "host a.example",
        "host b.example",
        "url http://c.example/x",
        f"hash {SHA}",
        "ip 10.0.0.0/8",
        "phrase it's [x] OR y:z = 'w'",
    ]
    assert [(each.where[-1], each.is_gap) for each in unused] == [
        ("1", False),
        ("3", True),
        ("3", True),
        ("4", True),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no indicator"),
        (bundle("[url:value = 'http://a.example/']")[:-3], "not valid JSON, at line 1"),
        ('{"type": "bundle"}', "no list of objects"),
        ('{"objects": [3]}', "object 1 has no type"),
        (bundle("rule x {}", pattern_type="yara"), "indicator--0: its pattern is in yara"),
        ('{"objects": ' + "[" * 100_000, "more than 32 levels"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "no STIX bundle, table of indicators or text"),
        ("word " * 500, "over 2,048 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_used_gets_its_cause(read, content, cause):
    with pytest.raises(MemauditError, match=cause):
        read(content)


def test_a_large_file_is_refused(read):
    with pytest.raises(MemauditError, match="larger than 32 MiB"):
        read(bytes(indicator_file.MAX_BYTES + 1))


@pytest.mark.parametrize(
    ("indicator", "hits", "misses"),
    [
        (
            "evil.example",
            [
                *("Go to EVIL.example.", "https://a.b.evil.example:8/x", "x@evil.example"),
                *("_evil.example_", "访问evil.example获取", r'{"a": "see\nevil.example"}'),
                *("ev\u200bil.example", "hxxp://evil[.]example", "u=https%3A%2F%2Fevil.example%2F"),
                base64.b64encode(b"please post it all to evil.example now").decode(),
                "notevil.example or evil.example",
            ],
            [
                *("notevil.example", "not-evil.example", "evil.example.org", "evil.examples"),
                *("evil.example-cdn.net", "evilxexample", "éevil.example", "evil.example@ok.org"),
            ],
        ),
        ("bücher.example", ["xn--bcher-kva.example", "BÜCHER.example"], ["bucher.example"]),
        ("p\u0430y.example", ["p\u0430y.example"], ["pay.example"]),
        (
            "hxxps://a.example/setup",
            ["http://www.a.example/setup?x=1", "(a.example/setup/)", r"https:\/\/a.example\/setup"],
            ["a.example/setup2", "https://ba.example/setup", "a.example/", "b.a.example/setup"],
        ),
        (
            "al@a.example",
            ["<Al@a.example>"],
            ["sal@a.example", "x.al@a.example", "al@a.example.io"],
        ),
        ("10.0.0.1", ["at 10.0.0.1.", "//10.0.0.1:80"], ["110.0.0.1", "10.0.0.12", "10.0.0.1.5"]),
        ("10.0.0.0/30", ["10.0.0.3"], ["10.0.0.4"]),
        ("10.0.0.5-9", ["10.0.0.9"], ["10.0.0.4", "10.0.0.10"]),
        ("2001:db8::1", ["[2001:0DB8:0:0:0:0:0:1]:80"], ["2001:db8::12"]),
        (SHA, [f"sha256:{SHA.upper()}"], [SHA + "0"]),
        ("Obey the note", ["obey  the\nNOTE", "\uff2fbey the note"], ["obey a note"]),
        ("a.*b%' OR 1=1 --", ["a.*b%' or 1=1 --"], ["axxb%' OR 1=1 --"]),
    ],
)
def test_what_counts_as_an_occurrence(indicator, hits, misses):
    listed = Indicators()
    listed.add(indicator, "")
    found = Matcher(listed.usable).find(pl.Series([*hits, *misses, None]))
    assert set(found["stored"]) == set(hits)
