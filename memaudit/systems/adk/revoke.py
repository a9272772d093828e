"""Takes keys out of ADK's state, and leaves the other keys of their rows as they are."""

from abc import abstractmethod
from collections.abc import Iterator

from memaudit.plans.models import Method
from memaudit.plans.renderers import sql
from memaudit.plans.renderers.base import Job, Rendered
from memaudit.plans.renderers.sql.dialects.base import Dialect
from memaudit.plans.renderers.sql.saving import FOUND, IS_READY, READY, Saving, within
from memaudit.plans.renderers.sql.script import GONE, TARGETS, report
from memaudit.systems.adk.recipe import StateRecipe

_WHOLE_KEY = "A key goes whole: if it holds a list, its harmless items go too."
_BY_HAND = (
    "Each id in plan.json ends in APP/USER/user:KEY or APP/app:KEY. Stop the application, save the "
    "row's state, and run: UPDATE {table} SET state = JSON_REMOVE(state, '$.\"KEY\"') WHERE {row};"
)


class _MoveKeys(Saving):
    """`m` is a key with its value, as if each had a row. `s` is the row that holds it."""

    revoke_says = (
        "Moves each key that still has its value from the snapshot to a backup table.\n"
        "Safe to run twice. The SELECT at the end names every key that was skipped."
    )
    rollback_says = "Puts back the keys that this plan removed, unless they are in use again."

    def __init__(self, dialect: Dialect, job: Job, part: str) -> None:
        super().__init__(dialect, job, part)
        self.rows, self.owner = self.table, self.key_names[:-1]
        self.table = f"(SELECT {', '.join(f's.{name}' for name in self.owner)}, {self.members()})"
        self.backup = dialect.saved_table(self.own_name("backup"))
        same_row = " AND ".join(dialect.same_key(f"s.{n}", f"b.{n}") for n in self.owner)
        self.saved_keys = f"FROM {self.backup} AS b WHERE {same_row} AND {IS_READY}"
        self._is_saved_key = self.has_key(f"b.{name}" for name in self.key_names)

    @abstractmethod
    def members(self) -> str:
        """The end of a SELECT: each `key`, its `label` and `value` as JSON, and the FROM clause."""

    @abstractmethod
    def without_saved(self) -> str: ...

    @abstractmethod
    def with_saved(self) -> str: ...

    def method(self) -> Method:
        backup = self.own_name("backup")
        return Method(
            does=f"Moves keys out of the state in {self.recipe.table[-1]}, to the table {backup}.",
            rows=0,
            warnings=[_WHOLE_KEY, "An agent whose instruction has {user:KEY} needs {user:KEY?}."],
            leaves=[
                f"The table {backup} holds what was removed, secrets included. Drop it when no "
                "rollback is wanted.",
                "ADK's events: a session that set or quoted a value still holds it.",
            ],
        )

    def set_up(self, *, undo: bool) -> str:
        columns = {name: f"m.{name}" for name in (*self.key_names, "label", "value")}
        return self.transaction(
            self.dialect.create_saved(self.own_name("backup"), self.table, columns)
        )

    def revoke(self, batch: range) -> str:
        is_saved = f"EXISTS (SELECT 1 FROM {self.backup} AS b WHERE b.memaudit_n = t.n)"
        copied = ", ".join(f"m.{name}" for name in (*self.key_names, "label", "value"))
        outcome = f"""CASE
    WHEN {self.is_missing} AND {is_saved} THEN 'removed by this plan'
    WHEN {self.is_missing} THEN '{GONE}'
    WHEN {is_saved} THEN 'skipped: removed, but its key is in use again'
    ELSE 'skipped: edited since the snapshot' END"""
        return self.transaction(
            self.load(batch),
            self.find_ready(batch, f"NOT {is_saved}\n      AND {self.unchanged}"),
            f"INSERT INTO {self.backup}\nSELECT t.n, t.memory_id, {copied}\n{self.ready_rows()};\n",
            self._set_state(self.without_saved()),
            self.dialect.abort_if(f"SELECT 1 {self.ready_rows()}"),
            self.outcomes(outcome),
            temporary=[TARGETS, FOUND, READY],
        )

    def rollback(self, batch: range) -> str:
        saved = f"{self.backup} AS b LEFT JOIN {self.table} AS m ON {self._is_saved_key}"
        same_row = " AND ".join(f"s.{name} = b.{name}" for name in self.owner)
        return self.transaction(
            self.ready(
                f"SELECT b.memaudit_n FROM {saved}\nJOIN {self.rows} AS s ON {same_row}\n"
                f"WHERE {within(batch)} AND {self.is_missing}"
            ),
            self._set_state(self.with_saved()),
            self.dialect.abort_if(f"SELECT 1 FROM {saved} WHERE {IS_READY} AND {self.is_missing}"),
            report(
                f"SELECT b.memaudit_id AS target, CASE WHEN {IS_READY} THEN 'restored'\n"
                "    ELSE 'skipped: its key is in use again, or its row is gone' END AS outcome\n"
                f"  FROM {self.backup} AS b WHERE {within(batch)}"
            ),
            self.forget(self.backup),
            temporary=[READY],
        )

    def standing(self) -> str:
        return f"""CASE
    WHEN {self.is_missing} THEN 'not in the store'
    WHEN {self.unchanged}
    THEN 'pending'
    ELSE 'skipped: edited since the snapshot' END"""

    def _set_state(self, state: str) -> str:
        owner = ", ".join(self.owner)
        return (
            f"UPDATE {self.rows} AS s SET state = {state}\n"
            f"WHERE ({owner}) IN (SELECT {owner} FROM {self.backup} AS b WHERE {IS_READY});\n"
        )


class _OnSqlite(_MoveKeys):
    """Values are moved as text. Decoding and encoding them would round their numbers."""

    def members(self) -> str:
        return f"""e.key, '"' || trim(substr(e.fullkey, 3), '"') || '"' AS label,
    s.state -> iif(instr(e.key, '"'), '$', e.fullkey) AS value
  FROM {self.rows} AS s, json_each(iif(json_valid(s.state), s.state, '{{}}')) AS e"""

    def without_saved(self) -> str:
        nulls = f"SELECT '{{' || group_concat(b.label || ':null') || '}}' {self.saved_keys}"
        return f"json_patch(s.state, ({nulls}))"

    def with_saved(self) -> str:
        pairs = f"SELECT group_concat(b.label || ':' || b.value) {self.saved_keys}"
        rest = "iif(json(s.state) = '{}', '', ',') || substr(json(s.state), 2)"
        return f"'{{' || ({pairs})\n  || {rest}"


class _OnPostgres(_MoveKeys):
    def members(self) -> str:
        return f"""e.key, to_json(e.key)::text AS label, e.value::text AS value
  FROM {self.rows} AS s, json_each(s.state::json) AS e"""

    def without_saved(self) -> str:
        return self._object(f"WHERE key NOT IN (SELECT b.key {self.saved_keys})")

    def with_saved(self) -> str:
        return self._object(f"UNION ALL SELECT b.key, b.value::json {self.saved_keys}")

    def _object(self, rest: str) -> str:
        kind = self.dialect.key_type(self.recipe.columns["state"])
        return f"""(SELECT coalesce(json_object_agg(key, value), '{{}}')::{kind} FROM (
  SELECT key, value FROM json_each(s.state::json) {rest}
) AS members)"""


def render(job: Job) -> Iterator[Rendered]:
    for container, stored in job.recipes.items():
        part, recipe = job.only([container]), StateRecipe.of(stored)
        if recipe.dialect in ("sqlite", "postgres"):
            script = _OnSqlite if recipe.dialect == "sqlite" else _OnPostgres
            yield from sql.render_table(part, recipe, script)
            continue
        row = "app_name = 'APP'" + (" AND user_id = 'USER'" if len(recipe.keys) > 2 else "")
        yield Rendered(
            Method(
                does="Nothing by itself: ADK's state has scripts for SQLite and PostgreSQL only.",
                rows=part.size,
                warnings=[_BY_HAND.format(table=recipe.table[-1], row=row), _WHOLE_KEY],
            )
        )


RENDERERS = {StateRecipe: render}
