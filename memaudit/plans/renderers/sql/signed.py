"""Soft revocation in a table with a time and a reason for it.

The plan signs each row that it revokes, in the reason column. That signature is what lets a
rollback undo this plan and nothing else, without a table of its own in the user's database.
"""

from functools import cached_property

from memaudit.plans.models import Method
from memaudit.plans.renderers.sql.script import GONE, TARGETS, Script

_EARLIER_REASON = "; earlier reason: "
_EARLIER_TIME = "; was "  # A sentinel such as 9999-12-31, which a rollback puts back.
_LOADED = "memaudit_loaded"

RECALL_WARNING = (
    "This plan marks rows as revoked. The agent stops seeing them only if every recall path "
    "filters on {test}, vector indexes and caches included."
)
STILL_THERE = "The text and child rows of revoked memories stay in their tables."


class Signed(Script):
    revoke_says = (
        "Revokes each of them that is still live and still has the text it had in the snapshot.\n"
        "Safe to run twice. The SELECT at the end names every row that was skipped."
    )
    rollback_says = "Restores those that this plan revoked. Rows revoked by others stay revoked."
    roles = ("revoked_at", "revoked_reason")

    @cached_property
    def _is_live(self) -> str:
        return self.dialect.is_unset(self.recipe.columns["revoked_at"])

    @cached_property
    def _at(self) -> str:
        return self.dialect.quote(self.recipe.columns["revoked_at"].name)

    @cached_property
    def _reason(self) -> str:
        return self.dialect.quote(self.recipe.columns["revoked_reason"].name)

    @cached_property
    def _signature(self) -> str:
        return f"memaudit plan {self.plan_id}"

    @cached_property
    def _signed(self) -> str:
        # A reason that someone has added to is theirs now.
        reason = self.dialect.exact(f"m.{self._reason}")
        starts = [self._signature + each for each in (_EARLIER_REASON, _EARLIER_TIME)]
        tests = [f"substr({reason}, 1, {len(start)}) = '{start}'" for start in starts]
        return "(" + "\n           OR ".join([f"{reason} = '{self._signature}'", *tests]) + ")"

    def method(self) -> Method:
        test = f"{self.recipe.columns['revoked_at'].name}"
        return Method(
            does="Marks rows as revoked.",
            rows=0,
            warnings=[RECALL_WARNING.format(test=test)],
            leaves=[STILL_THERE],
        )

    def revoke(self, batch: range) -> str:
        concat, column = self.dialect.concat, self.recipe.columns["revoked_at"]
        time = concat(f"'{_EARLIER_TIME}'", self.dialect.to_note(column))
        signed = concat(
            concat(
                f"'{self._signature}'", f"CASE WHEN m.{self._at} IS NULL THEN '' ELSE {time} END"
            ),
            f"coalesce({concat(repr(_EARLIER_REASON), f'm.{self._reason}')}, '')",
        )
        # In this order, since MySQL lets an assignment see the ones before it.
        values = {
            self._reason: f"CASE WHEN {self._signed} THEN m.{self._reason} ELSE {signed} END",
            self._at: self.dialect.now(column),
        }
        update = self._update(batch, values, f"{self._is_live}\n      AND {self.unchanged}")
        statements = (self.load(batch), update, self.outcomes(self.standing()))
        return self.change(*statements, temporary=[TARGETS, _LOADED])

    def rollback(self, batch: range) -> str:
        ours = (
            f"FROM {TARGETS} AS t JOIN {self.table} AS m ON {self.same_key}\nWHERE {self._signed}"
        )
        count = f"SELECT count(*) AS memories_to_restore\n{ours} AND NOT {self._is_live};\n"
        reason, marker = f"m.{self._reason}", f"'{_EARLIER_REASON}'"
        ends = f"{self.dialect.position}({self.dialect.concat(reason, marker)}, {marker})"
        starts = len(self._signature) + len(_EARLIER_TIME) + 1
        note = f"substr({reason}, {starts}, {ends} - {starts})"
        time = self.dialect.from_note(note, self.recipe.columns["revoked_at"])
        values = {
            self._at: f"CASE WHEN {ends} >= {starts} THEN {time} END",
            self._reason: f"CASE WHEN {self.dialect.position}({reason}, {marker}) > 0 "
            f"THEN substr({reason}, {ends} + {len(_EARLIER_REASON)}) END",
        }
        update = self._update(batch, values, self._signed)
        check = self.dialect.abort_if(f"SELECT 1 {ours}")
        statements = (self.load(batch), count, update, check)
        return self.change(*statements, temporary=[TARGETS, _LOADED], undo=True)

    def standing(self) -> str:
        return f"""CASE
    WHEN {self.is_missing} THEN '{GONE}'
    WHEN NOT {self._is_live}
    THEN CASE WHEN {self._signed} THEN 'revoked by this plan'
         ELSE 'skipped: revoked by someone else' END
    WHEN {self.unchanged}
    THEN 'pending'
    ELSE 'skipped: edited since the snapshot' END"""

    def _update(self, batch: range, values: dict[str, str], test: str) -> str:
        # Some clients carry on after an error. A list that loaded in part must change nothing.
        count = (
            f"CREATE TEMPORARY TABLE {_LOADED} (n integer PRIMARY KEY);\n"
            f"INSERT INTO {_LOADED} SELECT count(*) FROM {TARGETS};\n"
        )
        where = (
            f"{self.same_key}\n      AND (SELECT n FROM {_LOADED}) = {len(batch)}\n      AND {test}"
        )
        return count + self.dialect.update(self.table, values, f"{TARGETS} AS t", where)
