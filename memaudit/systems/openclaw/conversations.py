"""Transcripts: rows of an agent's database, or files from before that and from its archives."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.history.messages import decoded
from memaudit.connectors.history.spool import Spool
from memaudit.connectors.history.transcript_files import Transcript, TranscriptFormat
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import object_of, text_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.locate.place import Place
from memaudit.systems.openclaw.home import databases_of, homes_at
from memaudit.systems.openclaw.index import rows_of
from memaudit.systems.openclaw.steps import Steps

TRANSCRIPTS, _TRACES = "transcript_events", "trajectory_runtime_events"
_ARCHIVES = ("session_transcript_archives", "session_transcript_cold_archives")
# A transcript is in the order of `seq`. A trace goes between its entries, by time.
_ROWS = f"""
SELECT * EXCLUDE (seq, stored) FROM (
    SELECT '{TRANSCRIPTS}' AS name, * REPLACE (max(try_cast(stored AS BIGINT)) OVER (
        PARTITION BY session ORDER BY try_cast(seq AS BIGINT), position) AS stored)
    FROM {TRANSCRIPTS} UNION ALL
    SELECT '{_TRACES}', * REPLACE (try_cast(stored AS BIGINT) AS stored) FROM {_TRACES}
) ORDER BY session, stored, name, try_cast(seq AS BIGINT), position
"""


def claim(places: Sequence[Place]) -> list[Place]:
    homes = [home for place in places if place.folder for home in homes_at(place.folder)]
    inside = [places[0].workspace.place(path) for home in homes for path in databases_of(home)]
    found = (place for place in (*places, *inside) if place.database)
    databases = [each for each in found if each.has_table(TRANSCRIPTS, "seq", "event_json")]
    return [*databases, *_FILES.claim(places)]


def tables(place: Place) -> list[str]:
    return list(place.database.tables) if place.database else []


def read(places: Sequence[Place], intake: Intake) -> None:
    files = [place for place in places if not place.database]
    for place in places:
        if not (database := place.database):
            continue
        with Spool(place.workspace.scratch, intake) as spool:
            names = {"session": "session_id", "seq": "seq", "stored": "created_at"}
            large = {"plain": "event_json", "packed": "event_zstd"}
            for table in (TRANSCRIPTS, _TRACES):
                spool.stage(table, database, database.tables.get(table), names, large)
            intake.add_events(_events_in_rows(spool, intake))
        intake.note_database(database, "openclaw")
        _list_missing_archives(place, {each.path.name for each in files if each.path}, intake)
    if files:
        _FILES.read(files, intake)


def _events_in_rows(spool: Spool, intake: Intake) -> Iterator[Event]:
    steps, current = Steps(), None
    for table, position, session, plain, packed in spool.rows(_ROWS):
        steps, current = steps if session == current else Steps(), session
        where = Event(session or "", "state", "", f"{table} row {position}")
        try:
            entry = parse_json(spool.value(plain) or _unpacked(spool.value(packed)))
            if not isinstance(entry, dict):
                raise BadRecordError("the entry is not a JSON object")
            yield from steps.take(entry, where)
        except BadRecordError as error:
            intake.problem("events", where.locator, str(error))


def _unpacked(raw: bytes) -> bytes:
    try:
        with pa.CompressedInputStream(pa.BufferReader(raw), "zstd") as stream:
            return bytes(stream.read(MAX_RECORD_BYTES + 1))
    except (OSError, pa.ArrowException):
        raise BadRecordError("the entry could not be unpacked") from None


def _list_missing_archives(place: Place, read: set[str], intake: Intake) -> None:
    for table in _ARCHIVES:
        for row in rows_of(place, intake, table, "archive_name"):
            if row["archive_name"] not in read:
                reason = "an archived conversation whose file was not given"
                intake.unread(f"{place.name}: {row['archive_name']}", reason, loadable=False)


def _events_in_file(transcript: Transcript) -> Iterator[Event]:
    steps, session_id = Steps(), transcript.path.name.partition(".")[0]
    for locator, line in transcript.records():
        own = line.get("id") if line.get("type") == "session" else line.get("sessionId")
        is_cold = "kind" in line and "type" not in line
        session_id = text_of(own) or session_id
        # A cold archive holds the rows of several tables.
        entry = decoded(object_of(line.get("row")).get("event_json")) if is_cold else line
        if isinstance(entry, dict):
            yield from steps.take(entry, Event(session_id, "state", "", locator))
        elif entry is not None:
            transcript.intake.problem("events", locator, "the entry is not a JSON object")


_FILES = TranscriptFormat(
    system="openclaw",
    places=tuple(
        f".openclaw*/agents/*/sessions/**/*.jsonl{ending}"
        for ending in ("", ".zst", ".reset.*", ".deleted.*")
    ),
    sign=re.compile(rb'\A\W{0,5}type": ?"session", ?"version": ?\d+, ?"id"'),
    events_in=_events_in_file,
)
