"""The agents' transcript readers, on recorded entries that are reshaped. None may refuse one."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest

from memaudit.connectors.ingest.events import Event
from memaudit.systems.codex.conversations import _Rollout
from memaudit.systems.gemini.conversations import _events_in as gemini_events
from memaudit.systems.openclaw.steps import Steps
from tests.fuzz.mutation import reshaped
from tests.systems import STORES
from tests.systems.fixtures.openclaw import recorded_rows


def openclaw_events(transcript):
    steps, where = Steps(), Event("s", "state", "", "")
    return (event for _, entry in transcript.records() for event in steps.take(entry, where))


def recorded(system):
    if system == "openclaw":
        return list(filter(None, (x["event_json"] for x in recorded_rows()["transcript_events"])))
    return min((STORES / system).iterdir()).read_text().splitlines()


READERS = {
    "codex": lambda transcript: _Rollout(transcript).events(),
    "gemini": gemini_events,
    "openclaw": openclaw_events,
}


@pytest.mark.parametrize("system", READERS)
def test_any_entry_gives_well_formed_events(fuzz, system):
    lines = recorded(system)

    def check(seed):
        rng = random.Random(seed)
        entries = [reshaped(rng, json.loads(line)) for line in lines]
        transcript = SimpleNamespace(
            name="a",
            path=Path("a"),
            head=bytes,
            records=lambda *_: (("a", each) for each in entries if isinstance(each, dict)),
            unknown=lambda kind, value, where: where,
        )
        for event in READERS[system](transcript):
            assert isinstance(event.body, str)
            assert isinstance(event.is_echo, bool)
            names = (event.tool_name, event.tool_call_id, event.uri, event.key)
            assert all(isinstance(each, str | None) for each in names)

    fuzz.seeded(check, lambda rng: rng.getrandbits(32), 100)
