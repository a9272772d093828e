"""PostgreSQL, whose constraint triggers can be deferred until the commit."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import ClassVar

from memaudit.retrofit.sql.base import APPEND_ONLY, NOT_LOGGED, Scripts, comment
from memaudit.store.write_log import (
    COLUMNS,
    DERIVATIONS,
    LINEAGE,
    LOG,
    PAYLOADS,
    QUARANTINE,
    READ_ON_RETRY,
    REQUIRED,
    log_checks,
)

_ENFORCER = "memory_write_is_logged"


class PostgresScripts(Scripts):
    types: ClassVar = {
        "serial": "bigint GENERATED ALWAYS AS IDENTITY",
        **dict.fromkeys(("name", "text"), "text"),
        **dict.fromkeys(("sha256", "bytes"), "bytea"),
        "integer": "bigint",
        "instant": "timestamptz",
        "json": "jsonb",
    }
    # With row security on, a hidden memory would seem to be gone.
    begin = ("BEGIN", "SET LOCAL row_security = off", "SET LOCAL client_min_messages = warning")
    command = 'psql "${{DATABASE_URL:?}}" -X -v ON_ERROR_STOP=1 -f {}'
    enforces = (
        "At the commit, refuses a new memory row, or a change of text, unless the log has an "
        "admitted entry for that id and, where the text is a plain column, for that very text."
    )

    def name(self, name: str) -> str:
        schema = self.target.recipe.table[:-1]
        return f"{self.dialect.quote(*schema)}.{name}" if schema else name

    def downgrade(self) -> list[str]:
        functions = [_ENFORCER, *(f"{table}_guard" for table in self.guarded("e"))]
        drops = [f"DROP FUNCTION IF EXISTS {self.name(name)}()" for name in functions]
        return [*super().downgrade(), *drops]

    def grants(self) -> str:
        about = (
            "Makes three roles without a login: GRANT them to your own. memaudit_writer appends, "
            "and cannot read a source or a quarantined text. memaudit_reviewer also settles. "
            "memaudit_auditor only reads. No role but the migration's should own the tables."
        )
        log, derivations, payloads, quarantine, lineage = map(
            self.name, (LOG, DERIVATIONS, PAYLOADS, QUARANTINE, LINEAGE)
        )
        audited = [*map(self.name, COLUMNS), *([self.memories] if self.keys else [])]
        roles = [f"memaudit_{role}" for role in ("writer", "reviewer", "auditor")]
        writer, reviewer, auditor = roles
        create = "BEGIN CREATE ROLE {} NOLOGIN; EXCEPTION WHEN duplicate_object THEN NULL; END"
        steps = [f"DO {_body(create.format(role))}" for role in roles]
        if schema := self.target.recipe.table[:-1]:
            steps.append(
                f"GRANT USAGE ON SCHEMA {self.dialect.quote(*schema)} TO {writer}, {auditor}"
            )
        steps += [
            f"GRANT INSERT ON {log}, {derivations}, {payloads}, {quarantine} TO {writer}",
            comment("To know a retry, a source that is there already, and what the log is of.")
            + f"GRANT SELECT (write_id, {', '.join(READ_ON_RETRY)})\n  ON {log} TO {writer}",
            f"GRANT SELECT (source_sha256) ON {payloads} TO {writer}",
            f"GRANT SELECT ON {lineage} TO {writer}",
            f"GRANT {writer} TO {reviewer}",
            f"GRANT SELECT ON {log} TO {reviewer}",
            comment("Locking a row takes UPDATE.")
            + f"GRANT SELECT, UPDATE (write_id), DELETE ON {quarantine} TO {reviewer}",
            f"GRANT SELECT ON {', '.join(audited)} TO {auditor}",
        ]
        return self._script("grants.sql", about, steps)

    def _probe(self, selection: str) -> str:
        return f"DO {_body(f'BEGIN PERFORM {selection}; END')}"

    def _extend(self, table: str) -> Iterator[str]:
        old = self.target.mapped.namesakes[table]
        changes = [
            f"ADD COLUMN IF NOT EXISTS {name} {self.added_type(table, name)}"
            for name in self.target.missing(table)
        ]
        if table == LOG:
            kept = {*REQUIRED[LOG], *old.primary_key}
            changes += [
                f"ALTER COLUMN {name} DROP NOT NULL"
                for name in old.columns
                if name in COLUMNS[LOG] and name not in kept
            ]
            for name, test in log_checks(self.is_hash).items():
                changes.append(f"DROP CONSTRAINT IF EXISTS log_{name}")
                changes.append(f"ADD CONSTRAINT log_{name} CHECK ({test}) NOT VALID")
        listed = ",\n  ".join(changes)
        yield comment(f"{table} was there before. Its rows stay as they are, unchecked.") + (
            f"ALTER TABLE {self.name(table)}\n  {listed}"
        )

    def _append_only(self) -> Iterator[str]:
        for table, may_go in self.guarded("e").items():
            refuse, function = f"RAISE '{APPEND_ONLY.format(table)}';", f"{table}_guard"
            events = "UPDATE OR TRUNCATE" if may_go else "UPDATE OR DELETE OR TRUNCATE"
            lines = [refuse]
            if may_go:
                # One test of the whole statement, so that it can be a join.
                allowed = f"SELECT count(*) FROM deleted AS e\n  WHERE {may_go}"
                lines = [
                    "IF TG_OP = 'DELETE' THEN",
                    f"  IF (SELECT count(*) FROM deleted) = ({allowed})",
                    "  THEN RETURN NULL; END IF;",
                    "END IF;",
                    refuse,
                ]
            yield self._function(function, lines, "SET row_security = off")
            triggers = {f"{table}_no_change": f"BEFORE {events} ON {self.name(table)}"}
            if may_go:
                triggers[f"{table}_no_delete"] = (
                    f"AFTER DELETE ON {self.name(table)}\nREFERENCING OLD TABLE AS deleted"
                )
            for name, event in triggers.items():
                yield f"DROP TRIGGER IF EXISTS {name} ON {self.name(table)}"
                yield (
                    f"CREATE TRIGGER {name} {event}\n"
                    f"FOR EACH STATEMENT EXECUTE FUNCTION {self.name(function)}()"
                )

    def _function(self, name: str, lines: list[str], settings: str) -> str:
        body = "\n".join(["", "BEGIN", *(f"  {line}" for line in lines), "END", ""])
        return (
            f"CREATE OR REPLACE FUNCTION {self.name(name)}() RETURNS trigger\n"
            f"LANGUAGE plpgsql {settings} AS {_body(body)}"
        )

    def _instant(self, moment: datetime | None) -> str:
        if moment is None:
            return f"clock_timestamp() + interval '{self._rounding_microseconds(6)} microseconds'"
        return f"timestamptz '{moment.astimezone(UTC).isoformat()}'"

    def _is_old(self, instant: str) -> str:
        return f"{instant}::timestamptz < now() - interval '{self.kept_seconds} seconds'"

    def _lock_out_writers(self) -> Iterable[str]:
        why = comment("Writers wait, so that no source is dropped as a new entry comes to use it.")
        yield f"{why}LOCK TABLE {self.name(PAYLOADS)} IN ACCESS EXCLUSIVE MODE"

    def _key_is_generated(self) -> bool:
        return False

    def _enforce(self) -> Iterator[str]:
        tests = [f"w.memory_id = {self.id_of('NEW')}", "w.decision = 'admit'"]
        same = [f"{self.id_of('NEW')} = {self.id_of('OLD')}"]
        if text := self.text_column:
            new, old = (f"{self.column(row, text)}::text" for row in ("NEW", "OLD"))
            tests.append(f"({new} IS NULL OR w.stored_sha256 = sha256(convert_to({new}, 'UTF8')))")
            same.append(f"{new} IS NOT DISTINCT FROM {old}")
        where = "\n    AND ".join(tests)
        lines = [
            f"IF TG_OP = 'UPDATE' AND {' AND '.join(same)}\n  THEN RETURN NULL; END IF;",
            f"PERFORM 1 FROM {self.name(LOG)} AS w WHERE {where};",
            f"IF NOT FOUND THEN RAISE '{NOT_LOGGED}'; END IF;",
            "RETURN NULL;",
        ]
        # As its owner, since a writer may be allowed to add to the log but not to read it.
        settings = "SECURITY DEFINER SET search_path = pg_catalog, pg_temp"
        yield self._function(_ENFORCER, lines, settings)
        yield (
            f"CREATE CONSTRAINT TRIGGER {_ENFORCER} AFTER INSERT OR UPDATE ON {self.memories}\n"
            f"DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION {self.name(_ENFORCER)}()"
        )

    def _unenforce(self) -> Iterator[str]:
        yield f"DROP TRIGGER IF EXISTS {_ENFORCER} ON {self.memories}"


def _body(code: str) -> str:
    """Dollar-quoted, with a tag that no name inside it contains."""
    tag = "$body$"
    while tag in code:
        tag = f"{tag[:-1]}_$"
    return f"{tag}{code}{tag}"
