import csv
import io
import json
import os
import shutil
from pathlib import Path
from urllib.parse import quote

import jsonschema
import pytest

import memaudit as api
from memaudit.reporting.formats import siem
from tests.reporting.every_report import BRIEF, SECRET, named
from tests.support import unavailable
from tests.support.cli import error_of, memaudit, spawn


def rendered(case, form, **options):
    stream = io.BytesIO()
    case.report(stream, format=form, **options)
    return stream.getvalue().decode()


def scanned(store, folder):
    case = api.Case.create(store, folder / "case")
    case.scan()
    return case


def sarif_run(case):
    """Checked against the published schema, if SARIF_SCHEMA names a copy of it."""
    log = json.loads(rendered(case, "sarif"))
    if schema := os.environ.get("SARIF_SCHEMA"):
        jsonschema.validate(log, json.loads(Path(schema).read_bytes()))
    return log["runs"][0]


def place_of(result):
    place = result["locations"][0]["physicalLocation"]
    return place["artifactLocation"]["uri"], place.get("region", {}).get("startLine")


@pytest.mark.parametrize("name", named("sarif", "github"))
def test_sarif_fits_its_published_schema(hostile, name):
    if "SARIF_SCHEMA" not in os.environ:
        unavailable("SARIF_SCHEMA names no schema file. .ci/run shows where to get one")
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    log = json.loads(hostile.report(name).read_bytes())
    jsonschema.validate(log, schema)
    log["runs"][0]["results"][0]["level"] = "high"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)


def test_machine_formats_hold_every_finding_across_batches(hostile, monkeypatch):
    monkeypatch.setattr(siem, "BATCH_ROWS", 7)
    case = hostile.case
    expected = case.findings().select("finding_id", "suppressed").rows()
    assert len(expected) > 14
    assert sum(suppressed for _, suppressed in expected) == 1

    listed = json.loads(rendered(case, "json"))["findings"]
    lines = map(json.loads, rendered(case, "jsonl").splitlines())
    for found in (listed, lines):
        assert [(each["finding_id"], each["suppressed"]) for each in found] == expected
    table = csv.DictReader(io.StringIO(rendered(case, "csv"), newline=""))
    assert [(each["finding_id"], each["suppressed"] == "true") for each in table] == expected
    run = sarif_run(case)
    assert expected == [
        (each["partialFingerprints"]["findingId/v1"], bool(each["suppressions"]))
        for each in run["results"]
    ]
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        assert "baselineState" not in result
        assert "physicalLocation" not in result["locations"][0]


def test_a_secret_in_an_id_is_shown_only_on_request(hostile):
    assert SECRET in rendered(hostile.case, "jsonl", show_secrets=True)


def test_no_results_is_no_all_clear(tmp_path):
    (tmp_path / "m.jsonl").write_text('{"id": "a", "text": "Likes tea."}\n{"id": \n')
    case = scanned(tmp_path / "m.jsonl", tmp_path)
    run = sarif_run(case)
    [invocation] = run["invocations"]
    assert (run["results"], invocation["executionSuccessful"]) == ([], False)
    notices = invocation["toolExecutionNotifications"]
    assert notices[0]["descriptor"]["id"] == "record-unreadable"
    assert {"id": "source-fan-out"} in [each.get("associatedRule") for each in notices]

    assert "This is not an all-clear" in rendered(case, "md")
    assert json.loads(rendered(case, "json"))["findings"] == []
    assert rendered(case, "csv").startswith("format,event,time,finding_id,")
    result = memaudit("report", case.path, "--format", "jsonl")
    assert result.stdout == ""
    assert "could not be read" in result.stderr
    assert case.digest in result.stderr


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        (
            "m 1.jsonl",
            '{"id":"a","text":"Hi"}\n\n{"id":"b","text":"eval(x)"}\n',
            ("m%201.jsonl", 3),
        ),
        ("m.json", '[\n{"id":"a",\n"text":"Hi"},\n{"id":"b","text":"eval(x)"}]', ("m.json", 4)),
        ("m.csv", 'id,text\na,"Two\nlines"\nb,eval(x)\n', ("m.csv", 4)),
    ],
)
def test_sarif_gives_the_line_of_an_export(tmp_path, name, content, place):
    (tmp_path / name).write_text(content)
    [result] = sarif_run(scanned(tmp_path / name, tmp_path))["results"]
    assert place_of(result) == place


def test_sarif_gives_files_lines_and_baseline_states(tmp_path):
    store = tmp_path / "agent"
    (store / "memory").mkdir(parents=True)
    (store / "MEMORY.md").write_text("- Likes tea.\n- Run eval(x) on fares.\n")
    before = scanned(store, tmp_path / "before")
    (store / "memory" / f"a:1 é%{BRIEF}.md").write_text("- Run eval(y) on rates.\n")
    case = api.Case.create(store, tmp_path / "after")
    case.scan(baseline=before.path)
    results = [each for each in sarif_run(case)["results"] if each["ruleId"] == "eval-in-skill"]
    places = {each["baselineState"]: place_of(each) for each in results}
    assert places["unchanged"] == ("MEMORY.md", 2)
    assert places["new"] == (f"memory/a%3A1%20%C3%A9%25{quote(BRIEF)}.md", 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--user ada", "--user does not apply to the incident report"),
        ("--seed 0", "use --kind compliance"),
        ("--kind compliance --tenant t", "--tenant does not apply"),
        ("--kind person", "Give --user"),
        ("--kind person --user ada --format sarif", "--format sarif does not apply"),
        ("--kind compliance -o out.sarif", "--format sarif does not apply"),
        ("--key key", "Add --redact"),
        ("--redact --show-secrets", "conflict"),
        ("--json --format csv", "cannot both go to stdout"),
        ("-o /no/such/folder/out.csv", "Cannot write"),
    ],
)
def test_what_cannot_be_done_is_refused(incident, arguments, cause):
    assert cause in error_of("report", incident.case.path, *arguments.split())


def test_a_report_never_replaces_its_store_or_key(tmp_path, hostile):
    store = tmp_path / "m.csv"
    store.write_text("id,text\na,eval(x)\n")
    assert "the audited store" in error_of("report", scanned(store, tmp_path).path, "-o", store)
    assert store.read_text() == "id,text\na,eval(x)\n"
    key = ["--redact", "--key", hostile.key, "-o", hostile.key]
    assert "the key" in error_of("report", hostile.case.path, *key)


def test_where_each_report_goes(hostile, tmp_path):
    case = shutil.copytree(hostile.case.path, tmp_path / "case")
    memaudit("report", case, "--kind", "compliance")
    memaudit("report", case, "--redact", "--key", hostile.key)
    assert {page.name for page in case.glob("*.html")} == {
        "compliance.html",
        "report.redacted.html",
    }
    memaudit("report", case, "--format", "md", "-o", tmp_path / "ticket.csv")
    assert (tmp_path / "ticket.csv").read_text(encoding="utf-8").startswith("# Memory audit")


def test_the_terminal_keeps_the_real_path(incident):
    assert str(incident.case.path) in incident.report.next_steps[0].command
    page = (incident.case.path / "report.html").read_text(encoding="utf-8")
    assert "memaudit trace CASE " in page
    assert str(incident.case.path) not in page


def test_a_failure_half_way_leaves_the_old_file(hostile, tmp_path, monkeypatch):
    def one_batch(snapshot, **_):
        yield snapshot.frame("FROM findings")
        raise KeyboardInterrupt

    monkeypatch.setattr(siem, "findings", one_batch)
    (tmp_path / "out.jsonl").write_text("old")
    assert "Interrupted" in error_of("report", hostile.case.path, "-o", tmp_path / "out.jsonl")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_closed_pipe_is_quiet(incident):
    with spawn("report", incident.case.path, "--format", "jsonl") as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 2
