"""Soft revocation by a flag or a time that cannot be signed. A ledger says which rows are ours."""

from functools import cached_property

from memaudit.plans.models import Method
from memaudit.plans.renderers.sql.saving import FOUND, IS_READY, READY, Saving, insert_saved, within
from memaudit.plans.renderers.sql.script import GONE, TARGETS, report
from memaudit.plans.renderers.sql.signed import RECALL_WARNING, STILL_THERE, Signed
from memaudit.snapshot.manifest import Column

MARKS = ("revoked_at", "deleted")


class Ledger(Saving):
    revoke_says = Signed.revoke_says
    rollback_says = Signed.rollback_says
    roles = MARKS

    @cached_property
    def _marks(self) -> dict[str, Column]:
        return {role: self.recipe.columns[role] for role in MARKS if role in self.recipe.columns}

    @cached_property
    def _names(self) -> dict[str, str]:
        return {role: self.dialect.quote(column.name) for role, column in self._marks.items()}

    @cached_property
    def _ledger(self) -> str:
        return self.dialect.saved_table(self.own_name("ledger"))

    @cached_property
    def _is_live(self) -> str:
        return " AND ".join(map(self.dialect.is_unset, self._marks.values()))

    @cached_property
    def _is_ours(self) -> str:
        return " AND ".join(f"m.{name} = b.new_{role}" for role, name in self._names.items())

    @cached_property
    def _in_ledger(self) -> str:
        return self.has_key(f"b.{key}" for key in self.keys)

    def method(self) -> Method:
        test = " or ".join(column.name for column in self._marks.values())
        return Method(
            does=f"Marks rows as revoked, and lists them in the table {self.own_name('ledger')}.",
            rows=0,
            warnings=[RECALL_WARNING.format(test=test)],
            leaves=[STILL_THERE],
        )

    @cached_property
    def _copies(self) -> dict[str, str]:
        columns = {key: f"m.{name}" for key, name in zip(self.keys, self.key_names, strict=True)}
        for role, name in self._names.items():
            columns |= {f"old_{role}": f"m.{name}", f"new_{role}": f"m.{name}"}
        return columns

    def set_up(self, *, undo: bool) -> str:
        created = self.dialect.create_saved(self.own_name("ledger"), self.table, self._copies)
        return self.transaction(created)

    def revoke(self, batch: range) -> str:
        values = [f"m.{name}" for name in self.key_names]
        for role, column in self._marks.items():
            new = self.dialect.raised(column) if role == "deleted" else self.dialect.now(column)
            values += [f"m.{self._names[role]}", new]
        note = (
            f"{insert_saved(self._ledger, self._copies)}"
            f"SELECT t.n, t.memory_id, {', '.join(values)}\n"
            f"{self.ready_rows()};\n"
        )
        outcome = self._outcome(
            f"WHEN {self._is_ours} THEN 'revoked by this plan'", "skipped: revoked by someone else"
        )
        return self.change(
            self.load(batch),
            self.find_ready(batch, f"{self._is_live}\n      AND {self.unchanged}"),
            self.forget(self._ledger) + note + self.dialect.analyze(self._ledger),
            self._set("new"),
            self._abort_if(self._is_live),
            self.outcomes(outcome, f"\n  LEFT JOIN {self._ledger} AS b ON b.memaudit_n = t.n"),
            temporary=[TARGETS, FOUND, READY],
        )

    def rollback(self, batch: range) -> str:
        rows = f"{self.table} AS m ON {self._in_ledger} AND {self._is_ours} WHERE {within(batch)}"
        return self.change(
            self.ready(
                f"SELECT b.memaudit_n FROM {self._ledger} AS b JOIN {rows}{self.dialect.lock}"
            ),
            self._set("old"),
            self._abort_if(self._is_ours),
            report(
                f"SELECT b.memaudit_id AS target, CASE WHEN {IS_READY} THEN 'restored'\n"
                "    ELSE 'skipped: changed since it was revoked' END AS outcome\n"
                f"  FROM {self._ledger} AS b WHERE {within(batch)}"
            ),
            # A second rollback must not bring back what someone else revokes later.
            f"DELETE FROM {self._ledger} WHERE {within(batch).removeprefix('b.')};\n",
            temporary=[READY],
            undo=True,
        )

    def standing(self) -> str:
        return self._outcome("", "revoked")

    def _outcome(self, ours: str, marked: str) -> str:
        return f"""CASE
    WHEN {self.is_missing} THEN '{GONE}' {ours}
    WHEN NOT ({self._is_live}) THEN '{marked}'
    WHEN {self.unchanged}
    THEN 'pending'
    ELSE 'skipped: edited since the snapshot' END"""

    def _set(self, which: str) -> str:
        values = {name: f"b.{which}_{role}" for role, name in self._names.items()}
        where = f"{self._in_ledger} AND {IS_READY}"
        return self.dialect.update(self.table, values, f"{self._ledger} AS b", where)

    def _abort_if(self, test: str) -> str:
        return self.dialect.abort_if(
            f"SELECT 1 FROM {self._ledger} AS b JOIN {self.table} AS m ON {self._in_ledger}\n"
            f"  WHERE {IS_READY} AND {test}"
        )
