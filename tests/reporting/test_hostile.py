from datetime import UTC, datetime

import pytest

import memaudit
from memaudit.reporting.formats import html
from tests.reporting.pages import ATTACK, all_pages
from tests.support.stores import sha

KINDS = ["audit", "trace", "plan", "response"]


def assert_inert(source):
    assert source.count("<script") == source.count("<style") == 1
    for live in ("<img", "<a href=h", "://evil.example", "https://", "\u202e", "\x1b"):
        assert live not in source


def poisoned(value, poison):
    """A copy of a model with every string replaced, bypassing validation."""
    if isinstance(value, str):
        return poison
    if isinstance(value, list):
        return [poisoned(item, poison) for item in value]
    if isinstance(value, dict):
        return {key: poisoned(item, poison) for key, item in value.items()}
    if hasattr(value, "model_copy"):
        return value.model_copy(update={name: poisoned(item, poison) for name, item in value})
    return value


@pytest.mark.parametrize("kind", KINDS)
def test_store_text_stays_text(hostile_pages, kind):
    page = hostile_pages[kind]
    assert_inert(page.source)
    for shown in ("<script>window.owned=1</script>", "{{7*7}}⟨U+202E⟩", "hxxps://evil[.]example"):
        assert shown in page.text
    for _, attributes in page.elements:
        assert not any(name.startswith("on") or name in ("src", "style") for name in attributes)
        assert attributes.get("href", "#").startswith("#")


@pytest.mark.parametrize("kind", KINDS)
def test_secrets_are_absent(hostile_pages, kind):
    assert "Q7ZP" not in hostile_pages[kind].source
    assert "[secret: " in hostile_pages[kind].text


def test_an_altered_command_is_not_offered_for_copying(hostile_pages):
    assert "do not paste this" in hostile_pages["audit"].text


def test_every_string_of_the_model_is_treated_as_hostile(incident):
    assert_inert(html.render(poisoned(incident.report, ATTACK)))


def test_a_mark_inside_a_link_does_not_undo_the_defanging(incident):
    group = incident.report.groups[0]
    found = {"excerpt": "see https://evil.example/a", "match_start": 12, "match_end": 24}
    group = group.model_copy(update={"examples": [group.examples[0].model_copy(update=found)]})
    page = html.render(incident.report.model_copy(update={"groups": [group]}))
    assert "hxxps://<mark>evil[.]example</mark>/a" in page


def test_the_largest_possible_audit_fits(incident):
    groups = [
        group.model_copy(update={"examples": group.examples[:1] * 100})
        for group in incident.report.groups
    ]
    report = poisoned(incident.report.model_copy(update={"groups": groups}), '"' * 5000)
    page = html.render(report)
    assert len(page.encode()) < 5_000_000
    assert "cut from 5,000 characters" in page


def test_huge_hostile_rows_fit(store, tmp_path):
    filler = ('"' * 50 + "\u200b") * 200
    text, uri = f"eval(x) {filler}", f"https://evil.example/{filler}"
    for number in range(110):
        name = f"{number}{filler}"
        store.logged(name, text, user=name, kind=filler, uri=uri, body="b", actor_user_id=filler)
        store.log(f"0{filler}", text, uri=uri, body="b", minute=number, session_id=filler)
    memaudit.audit(store.location, tmp_path / "case")
    case = memaudit.Case(tmp_path / "case")
    for page in all_pages(case, tmp_path, f"0{filler}", sha("b").hex()).values():
        assert page.path.stat().st_size < 5_000_000
        assert "[cut from " in page.text


def test_absurd_dates_still_draw(incident):
    summary = incident.report.summary
    first, *_, last = summary.boundary.timeline
    timeline = [
        first.model_copy(update={"start": datetime(1, 1, 1, tzinfo=UTC)}),
        last.model_copy(update={"start": datetime(9999, 12, 31, tzinfo=UTC)}),
    ]
    for buckets in (timeline, timeline[:1], timeline[1:]):
        boundary = summary.boundary.model_copy(update={"timeline": buckets})
        changed = summary.model_copy(update={"boundary": boundary})
        assert "<rect" in html.render(incident.report.model_copy(update={"summary": changed}))
