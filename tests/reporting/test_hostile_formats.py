"""Each report on a hostile store, read back by a real parser of its format."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import cmarkgfm
import polars as pl
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memaudit.reporting.formats import markdown, rows
from memaudit.text.display import show
from tests.reporting.every_report import BRIEF, REPORTS, named
from tests.reporting.pages import Page
from tests.reporting.test_hostile import assert_inert, poisoned
from tests.support.forms import text_of

COMMONMARK = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LAYOUT = {"h1", "h2", "h3", "p", "strong", "em", "code", "pre", "blockquote", "ul", "ol", "li"}
LAYOUT |= {"table", "thead", "tbody", "tr", "th", "td", "hr"}
# What GitHub looks for in rendered text, outside code.
MENTION = r"(?<!\w)@\w|#\d|:octocat:"

PIECES = [*"\\`*_[]()<>!|~&#$@:-+=.;\"' \n\t\r1a\u202e\x1b\x00\u00a0\u0130", "www.", "://", "```"]
PIECES += ["http", "a@b.co", "&amp;", "    ", "javascript:", "WWW.b.co", "data:,", "mailto:"]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def read(hostile, name):
    return text_of(hostile.report(name).read_bytes())


def as_html(source):
    """By CommonMark, and by GitHub's own parser. Both let raw HTML through."""
    github = cmarkgfm.github_flavored_markdown_to_html(source, Options.CMARK_OPT_UNSAFE)
    return COMMONMARK.render(source), github


def tags(page):
    return re.findall(r"<(?!/)([^\s>]*)", page)


def is_formula(cell):
    return cell.lstrip(' "').startswith(tuple("=+-@\t\r"))


@pytest.mark.parametrize("name", REPORTS)
def test_no_report_holds_a_secret_or_a_control_character(hostile, name):
    source = read(hostile, name).replace("\r\n", "\n")
    assert "Q7ZP" not in source
    assert {each for each in source if unicodedata.category(each) in ("Cc", "Cf")} <= {"\n", "\t"}
    # Otherwise the tests below would pass on a report that shows nothing.
    assert "-redacted" in name or name.startswith("compliance") or "SUM(1)" in source


@pytest.mark.parametrize("name", [name for name in REPORTS if "-redacted" in name])
def test_a_redacted_report_has_no_text_user_or_address(hostile, name):
    assert not re.search(r"eval\(x\)|evil|owned", read(hostile, name))


@pytest.mark.parametrize("name", named("html"))
def test_html(hostile, name):
    page = Page(hostile.report(name))
    assert_inert(page.source)
    for _, attributes in page.elements:
        assert not any(key.startswith("on") or key in ("src", "style") for key in attributes)
        assert attributes.get("href", "#").startswith("#")


@pytest.mark.parametrize("name", named("md"))
def test_markdown(hostile, name):
    source = read(hostile, name)
    assert len(source) <= markdown.MAX_CHARACTERS
    for page in as_html(source):
        assert set(tags(page)) <= LAYOUT
        assert tags(page).count("h1") == 1
        assert not re.search(MENTION, re.sub(r"(?s)<code.*?</code>", "", page))
    # A parser drops the cells that overflow a row, so the bars are counted in the source.
    for table in re.findall(r"(?m)(?:^\|.*\n)+", source):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1


def test_no_string_of_the_model_changes_the_layout_of_a_ticket(incident):
    hostile, plain = (
        markdown.render(poisoned(incident.report, text))
        for text in ("1. `<b>![i](x)</b> **b** _i_ ~~s~~\n\n# h\n```\x1b", "`plain\x1b")
    )
    assert [tags(page) for page in as_html(hostile)] == [tags(page) for page in as_html(plain)]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts)
def test_any_text_is_inert_in_markdown(text):
    safe = str(markdown.inert(text)) or "x"
    source = f"x\n{safe}\n\n{safe}\n\n- {safe}\n\n| h | h |\n| - | - |\n| {safe} | end |\n"
    for page in as_html(source):
        assert " ".join(tags(page)) == "p p ul li table thead tr th th tbody tr td td"
        assert "<td>end</td>" in page
        assert not re.search(MENTION, page)


@pytest.mark.parametrize("name", named("csv"))
def test_csv(hostile, name):
    source = read(hostile, name)
    header, *records = csv.reader(io.StringIO(source, newline=""), strict=True)
    assert {len(record) for record in records} == {len(header)}
    assert "https://" not in source
    for separator in ",;\t":  # That of the reader's locale.
        table = csv.reader(io.StringIO(source, newline=""), delimiter=separator)
        assert not [cell for record in table for cell in record if is_formula(cell)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(texts, min_size=1, max_size=30))
def test_any_text_is_exact_in_json_and_no_formula_in_csv(values):
    batch = pl.DataFrame({"number": 1, "text": values})
    lines = b"".join(rows.json_lines([batch])).decode().splitlines()
    assert [json.loads(line)["text"] for line in lines] == values
    assert rows.shown(batch["text"]).to_list() == [show(text) for text in values]
    written = io.StringIO(b"".join(rows.csv([batch])).decode(), newline="")
    cells = [record["text"] for record in csv.DictReader(written)]
    assert len(cells) == len(values)
    assert not any(map(is_formula, cells))


@pytest.mark.parametrize("name", named("jsonl"))
def test_json_lines_are_flat_and_alike(hostile, name):
    events = [json.loads(line) for line in read(hostile, name).splitlines()]
    assert len({tuple(event) for event in events}) == 1
    assert {event["format"] for event in events} == {1}
    assert not any(isinstance(value, dict) for event in events for value in event.values())


@pytest.mark.parametrize("name", named("json"))
def test_json_is_versioned(hostile, name):
    assert json.loads(read(hostile, name))["format"] == 1


@pytest.mark.parametrize("name", named("sarif", "github"))
def test_sarif_messages_have_no_link_placeholder_or_markup(hostile, name):
    [run] = json.loads(read(hostile, name))["runs"]
    for item in run["results"] + run["invocations"][0]["toolExecutionNotifications"]:
        text = item["message"]["text"]
        assert not re.search(r"[\[\]{}<>]|https?://|@\w", re.sub(r"\\.|\{\{|\}\}", " ", text))
        assert not {"a", "img"} & {tag for page in as_html(text) for tag in tags(page)}


def test_ids_stay_exact_enough_to_plan_from(hostile, tmp_path):
    lines = read(hostile, "incident.jsonl").splitlines()
    chosen = [line for line in lines if json.loads(line)["subject"] == f"{BRIEF}1"]
    listed = json.loads(read(hostile, "incident.json"))["findings"]
    items = [finding for finding in listed if finding["subject"] == f"{BRIEF}1"]
    for name, content in (("jsonl", "\n".join(chosen)), ("json", json.dumps(items))):
        (tmp_path / name).write_text(content, encoding="utf-8")
        plan = hostile.case.plan(tmp_path / f"{name}-plan", ids_from=tmp_path / name)
        assert plan.revoke == [f"{BRIEF}1"]


@pytest.mark.parametrize("name", REPORTS)
def test_each_names_the_snapshot_and_the_policy(hostile, name):
    summary = json.loads((hostile.case.path / "summary.json").read_text())
    assert hostile.case.digest in read(hostile, name)
    assert summary["policy_sha256"] in read(hostile, name)


def test_the_same_bytes_in_another_process_place_and_time_zone(hostile, tmp_path):
    shutil.copytree(hostile.case.path, tmp_path / "moved case")
    elsewhere = {"PYTHONPATH": str(Path(__file__).parents[2]), "TZ": "Asia/Kathmandu"}
    # Redaction is slow and comes before any format, so one format a kind covers it.
    names = [name for name in REPORTS if "-redacted" not in name or name.endswith(".json")]
    subprocess.run(
        [sys.executable, "-m", "tests.reporting.every_report", "moved case", hostile.key, *names],
        cwd=tmp_path,
        env=os.environ | elsewhere | {"PYTHONHASHSEED": "7"},
        check=True,
    )
    for name in names:
        again = (tmp_path / "again" / name).read_bytes()
        assert again == hostile.report(name).read_bytes(), name
