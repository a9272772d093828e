"""The Alembic revision and the grants."""

from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import MetaData, NullPool, create_engine, inspect

from memaudit.gate import Gate, keep_log_tables
from memaudit.retrofit.migration import migration_files
from tests.gate.application import FETCHED, SUSPECT, note
from tests.support import postgres
from tests.support.legacy import Legacy, refused

DRIVERS = {"postgres": "+psycopg://", "mariadb": "+pymysql://"}


def test_the_revision_goes_up_and_down_and_survives_autogenerate(make_legacy):
    store, revision = make_legacy(), {}
    exec(
        migration_files(store.manifest(), lineage_from=None, ttl_days=None)["alembic_revision.py"],
        revision,
    )
    driver = DRIVERS.get(make_legacy.database)
    url = store.location.replace("://", driver) if driver else f"sqlite:///{store.location}"
    with create_engine(url, poolclass=NullPool).connect() as db:
        (models := MetaData()).reflect(db)
        context = MigrationContext.configure(db, opts={"include_object": keep_log_tables})
        with Operations.context(context):
            if make_legacy.database == "postgres":
                revision["upgrade"]()
                db.rollback()  # As when a later step fails.
                assert inspect(db).get_table_names() == ["agent_memory"]
            for _ in range(2):
                revision["upgrade"]()
                assert Gate().submit(db, note()).admitted
                db.commit()
                assert compare_metadata(context, models) == []
                assert compare_metadata(MigrationContext.configure(db), models) != []
                revision["downgrade"]()
                db.commit()
                assert inspect(db).get_table_names() == ["agent_memory"]


def test_a_writer_only_appends_and_an_auditor_only_reads(postgres_server, tmp_path):
    store = Legacy(postgres_server.new_database(), tmp_path).migrate()
    store.run("grants.sql")
    store.run("grants.sql")
    gate, written = Gate(), note(key="a", provenance=replace(FETCHED, parents=["old"]))
    with store.db, postgres.connect(store.location) as db:
        db.execute("SET ROLE memaudit_writer")
        assert [gate.record(db, written, idempotency_key="k").repeated for _ in "12"] == [
            False,
            True,
        ]
        held = gate.record(db, note(SUSPECT, key="b"))
        for statement in (
            "DELETE FROM source_payloads",
            "DELETE FROM memory_quarantine",
            "TRUNCATE memory_derivations",
            "SELECT body FROM source_payloads",
        ):
            with refused("permission denied"):
                db.execute(statement)

        store.execute("GRANT SELECT ON agent_memory TO memaudit_reviewer")
        db.execute("SET ROLE memaudit_reviewer")
        assert gate.settle(db, held.write_id, "reject", by="eve", reason="No.").decision == "reject"

        db.execute("SET ROLE memaudit_auditor")
        assert db.execute("SELECT count(*) FROM memory_write_log").fetchone() == (3,)
        with pytest.raises(Exception, match="permission denied"):
            gate.record(db, written)
