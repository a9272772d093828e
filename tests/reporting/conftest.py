from functools import cache, partial
from types import SimpleNamespace

import pytest

from tests.reporting.every_report import BRIEF, POISON, hostile_case, render
from tests.reporting.pages import all_pages
from tests.support.stores import sha


@pytest.fixture(scope="session")
def incident_pages(incident, tmp_path_factory):
    answers = incident.answers
    folder = tmp_path_factory.mktemp("pages")
    return all_pages(incident.case, folder, answers["suspect"], answers["page"]["sha256"])


@pytest.fixture(scope="session")
def poisoned_case(tmp_path_factory):
    """Markup, a link, hidden characters and a secret, in every field that a store controls."""
    return hostile_case(tmp_path_factory.mktemp("hostile"))


@pytest.fixture(scope="session")
def hostile_pages(poisoned_case, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile-pages")
    return all_pages(poisoned_case, folder, f"{BRIEF}5{POISON}", sha(POISON).hex())


@pytest.fixture(scope="session")
def hostile(poisoned_case):
    """`report(name)` is the file of one of the `REPORTS` on `case`, written when first needed."""
    folder = poisoned_case.path.parent
    report = cache(partial(render, poisoned_case, folder / "key", folder / "reports"))
    return SimpleNamespace(case=poisoned_case, key=folder / "key", report=report)
