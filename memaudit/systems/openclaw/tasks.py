"""Standing intents and cron jobs: orders in OpenClaw's databases that it later gives its agent."""

from collections.abc import Iterator, Sequence

from memaudit.connectors.files.entries import Record
from memaudit.connectors.history.messages import decoded
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import object_of
from memaudit.connectors.ingest.records import joined_id, strings_in, text_key
from memaudit.connectors.locate.place import Place
from memaudit.snapshot.manifest import Recipe
from memaudit.systems.openclaw.index import rows_of

_INTENTS, _JOBS = "standing_intents", "cron_jobs"
_OVER = {"done", "cancelled", "expired"}


def read_tasks(places: Sequence[Place], intake: Intake) -> None:
    """OpenClaw's own commands remove them, so a plan only lists them."""
    for place in places:
        records = list(_records(place, intake))
        intake.add_records("memories", records)
        if records and place.database:
            recipe = Recipe(kind="manual", options={"location": place.database.location})
            intake.recipes |= {record["container"]: recipe for record in records}
            intake.note_database(place.database, "openclaw")


def _records(place: Place, intake: Intake) -> Iterator[Record]:
    for row in rows_of(place, intake, _INTENTS, "id", "description", "status", "trigger_keywords"):
        state = "revoked" if row["status"] in _OVER else "live"
        yield _record(_INTENTS, str(row["id"]), row["description"], row) | {"state": state}
    for row in rows_of(place, intake, _JOBS, "job_id", "job_json"):
        job = decoded(row["job_json"])
        payload = object_of(object_of(job).get("payload"))
        said = [value for key, value in payload.items() if key != "kind"] or job
        yield _record(_JOBS, str(row["job_id"]), "\n".join(strings_in(said)), row)


def _record(table: str, key: str, text: str | None, row: Record) -> Record:
    return {
        "memory_id": joined_id(table, key),
        "native_id": key,
        "native_key": text_key(key),
        "container": table,
        "text": text,
        "kind": "task",
        "tier": "working",
        "locator": f"{table} {key}",
        "extra": row,
    }
