"""A third party's connector, which uses all of the SDK. Each release keeps a copy of it."""

import polars as pl

from memaudit.connectors.sdk import Intake, Place, Recipe, Store, read_rows

COLUMNS = {"jot": "memory_id", "owner": "user_id", "body": "text"}


def claim(places: list[Place]):
    return [place for place in places if is_jot_file(place) or place.has_table("jots", *COLUMNS)]


def read(places: list[Place], intake: Intake):
    for place in places:
        (read_file if is_jot_file(place) else read_table)(place, intake)
        intake.recipes[place.path.name] = Recipe(kind="manual")
    intake.not_supplied.append("a write log")
    intake.notices.append("Jotter keeps no times.")


def is_jot_file(place):
    return not (place.url or place.folder) and place.path.read_bytes().startswith(b"JOTTER 1\n")


def read_file(place, intake):
    records = []
    for number, line in enumerate(place.path.read_bytes().splitlines()[1:], 2):
        locator, cells = f"{place.path.name}:{number}", line.split(b"\t", 2)
        if len(cells) < 3:
            intake.problem("memories", locator, "the line has fewer than three fields")
            continue
        record = dict(zip(COLUMNS.values(), cells, strict=True))
        where = {"native_id": cells[0], "container": place.path.name, "locator": locator}
        records.append(record | where)
    intake.add_records("memories", records)
    intake.stores.append(Store(location=place.name, system="jotter", driver="file"))


def read_table(place, intake):
    for rows in read_rows(place.database, "jots", list(COLUMNS), intake):
        renamed = rows.select(*COLUMNS, native_id="jot").rename(COLUMNS)
        intake.add("memories", renamed.with_columns(container=pl.lit(place.path.name)))
    intake.note_database(place.database, "jotter")
