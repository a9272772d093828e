"""Whole snapshots of each system's sample store, with many of its values damaged at once."""

import json
import random
import re
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

import memaudit
from tests.fuzz.mutation import ODD_VALUES, as_text, mutated, reshaped
from tests.systems.test_conformance import BUILDERS

# Only files can be damaged. A sample that needs a server says so in its name.
SYSTEMS = [name for name in BUILDERS if not re.search("postgres|pgvector|mariadb|server", name)]


def damaged(rng, raw):
    """JSON mostly keeps its form, so that the damage gets past the parser."""
    if rng.random() < 0.8:
        with suppress(ValueError):
            return json.dumps(reshaped(rng, json.loads(raw))).encode()
    return mutated(rng, raw)


def damage_file(rng, path):
    if path.suffix == ".json":
        path.write_bytes(damaged(rng, path.read_bytes()))
        return
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join(damaged(rng, x) if rng.random() < 0.3 else x for x in lines))


def damage_database(rng, path):
    with closing(sqlite3.connect(path)) as db, db:
        db.text_factory = bytes
        db.execute("PRAGMA ignore_check_constraints = true")
        query = (
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.rootpage AND t.sql NOT LIKE '%WITHOUT ROWID%' AND t.name NOT LIKE '%fts%'"
        )
        share = rng.choice((0.02, 0.1))
        for table, column in (map(as_text, row) for row in db.execute(query).fetchall()):
            for rowid, old in db.execute(f'SELECT rowid, "{column}" FROM "{table}"').fetchall():
                if rng.random() > share:
                    continue
                is_text = isinstance(old, bytes) and rng.random() < 0.7
                new = damaged(rng, old) if is_text else rng.choice(ODD_VALUES[:13])
                cast = "CAST(? AS TEXT)" if is_text else "?"
                with suppress(sqlite3.Error, OverflowError):
                    update = f'UPDATE "{table}" SET "{column}" = {cast} WHERE rowid = ?'
                    db.execute(update, [new, rowid])


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_damaged_store_is_read_or_refused(fuzz, tmp_path, request, system):
    store, original, case = tmp_path / "store", tmp_path / "original", tmp_path / "case"
    store.mkdir()
    stores = BUILDERS[system](store, request).stores
    shutil.copytree(store, original)

    def check(seed):
        rng = random.Random(seed)
        shutil.rmtree(case, ignore_errors=True)
        shutil.rmtree(store)
        shutil.copytree(original, store)
        for path in sorted(filter(lambda each: each.is_file(), store.rglob("*"))):
            is_database = path.read_bytes().startswith(b"SQLite format 3")
            (damage_database if is_database else damage_file)(rng, path)
        taken = memaudit.Case.create(stores, case, date_order="dmy")
        ids = taken.query("SELECT memory_id FROM memories").to_series()
        assert ids.is_unique().all()
        assert not ids.has_nulls()

    fuzz.seeded(check, lambda rng: rng.getrandbits(32), 1)
