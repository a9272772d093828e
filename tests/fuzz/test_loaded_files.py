"""Settings files with the cuts that plans make in them, and what skills carry."""

import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module
from unittest.mock import patch

import pytest

from memaudit.connectors.files.carried import Carried
from memaudit.connectors.files.entries import settings
from memaudit.connectors.files.folder import TextFile
from memaudit.connectors.files.references import imports_in, scripts_in
from memaudit.connectors.files.settings import SettingsError
from tests.fuzz.mutation import as_text, mutated, pumped
from tests.fuzz.plan_scripts import spans
from tests.systems.test_loaded_files import DOCUMENT, SETTINGS, tarred

with patch.dict(sys.modules, spans=spans):
    settings_cuts = import_module("memaudit.plans.scripts.settings_cuts")

PATHS = ("mcpServers.*", "hooks.*.*", "mcp_servers.*", "notify", "lint-cmd", "test-cmd")


def entries(name, text):
    file = TextFile(name, text.encode(), datetime.now(UTC))
    return settings(file, dict.fromkeys(PATHS, "hook"))


@pytest.mark.parametrize("name", SETTINGS)
def test_a_cut_takes_its_entries_and_leaves_a_valid_file(fuzz, name):
    def check(given):
        text, choice = given[0].decode(errors="replace"), given[1]
        try:
            before = entries(name, text)
        except SettingsError:
            return
        chosen = [each for n, each in enumerate(before) if choice >> n & 1]
        with suppress(spans.RefusalError):
            left = settings_cuts.without(text, [each["extra"]["entry"] for each in chosen])
            kept = [each["text"] for each in before if each not in chosen]
            assert sorted(each["text"] for each in entries(name, left)) == sorted(kept)

    sample = SETTINGS[name][0].lstrip("\ufeff").encode()
    fuzz.seeded(check, lambda rng: (mutated(rng, sample), rng.getrandbits(4)), 400)


def test_a_repetitive_file_does_not_hang(fuzz):
    def check(raw):
        for name in ("a.json", "a.toml"):
            with suppress(SettingsError):
                entries(name, raw.decode(errors="replace"))
        list(imports_in(raw))
        list(scripts_in(as_text(raw)))

    samples = [*(old.encode() for old, _ in SETTINGS.values()), b"```\n@a.md `@b`\n~~~\n@~/c\\ d"]
    fuzz.seeded(check, lambda rng: pumped(rng, rng.choice(samples)), 10)


def test_a_damaged_archive_is_a_gap_and_no_error(fuzz):
    samples = [DOCUMENT, tarred("steps.docx", DOCUMENT)]
    fuzz.seeded(Carried, lambda rng: mutated(rng, rng.choice(samples)), 1000)
