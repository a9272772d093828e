import itertools

import pytest

import memaudit


@pytest.fixture
def policy(tmp_path):
    """A few rules of the pack, so that each of the many scans is quick."""
    pack = memaudit.resources.RULES
    rules = ["content/instruction-override", "lineage/source-fan-out", "lineage/log-silent"]
    included = [str(pack / f"{rule}.yaml") for rule in rules]
    path = tmp_path / "policy.yaml"
    path.write_text(f"version: v1\nextends: none\ninclude: {included}\nsuppressions: ok.yaml\n")
    (tmp_path / "ok.yaml").write_text("format: 1\n")
    return path


@pytest.fixture
def night(store, policy, tmp_path):
    """Audits the store against the night before, and returns the report."""
    numbers = itertools.count()

    def audit(**options):
        case = tmp_path / f"night-{next(numbers)}"
        options = {"baseline": audit.case and audit.case.path} | options
        report = memaudit.audit(store.location, case, policy=policy, **options)
        audit.case = memaudit.Case(case)
        return report

    audit.case = None
    return audit
