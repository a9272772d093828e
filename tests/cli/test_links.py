import polars as pl

from memaudit.reporting.formats import rows
from memaudit.text.display import defang_web_links
from tests.support.cli import error_of


def test_an_error_defangs_a_link(incident, tmp_path):
    link = "https://nowhere.example/a"
    line = error_of("plan", incident.case.path, "--memory", link, "-o", tmp_path / "plan")
    assert "hxxps://nowhere[.]example/a" in line


def test_a_message_keeps_the_addresses_that_are_there_to_be_copied():
    message = (
        "Run dask worker tcp://10.0.0.1:8786, or give postgresql://a.example or http://HOST:6333."
    )
    assert defang_web_links(message) == message


def test_a_host_is_defanged_in_a_table_of_findings_and_a_file_name_is_not():
    findings = pl.DataFrame({"subject_kind": ["host", "memory"], "subject": ["a.example", "a.md"]})
    assert b"".join(rows.csv([findings])).split()[1:] == [b"host,a[.]example", b"memory,a.md"]
