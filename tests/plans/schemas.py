"""Makes up a memory table, and the tables around it, from features that real schemas have."""

import random
from dataclasses import dataclass, field

MARKS = {
    "none": {},
    "flag": {"deleted": "gone"},
    "time": {"revoked_at": "gone"},
    "signed": {"revoked_at": "gone", "revoked_reason": "why"},
}
_ROWS = [("a", "bad one"), ("b", "bad two"), ("c", "good"), ("d", "good too")]
_LONG_AGO = "'2026-01-02 03:04:05'"


@dataclass
class Schema:
    """`after` runs once the rows are in. A plan may be `refused` only for a trigger named there."""

    server: str
    marks: str
    deletes: bool
    random: random.Random
    key: str = "id varchar(20) PRIMARY KEY"
    columns: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    suffix: str = ""
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    triggers: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=lambda: ["notes"])
    homes: list[str] = field(default_factory=lambda: ["notes"])
    refused: list[str] = field(default_factory=list)

    @property
    def moves(self):
        return self.deletes or self.marks == "none"

    @property
    def can_be_referred_to(self):
        return len(self.homes) == 1 and not (self.suffix and self.server != "postgres")

    def statements(self):
        columns = ", ".join([self.key, "body text", "slot int", *self.columns, *self.constraints])
        rows = [
            f"INSERT INTO {self.homes[n % len(self.homes)]} (id, body, slot) "
            f"VALUES ('{key}', '{body}', {n})"
            for n, (key, body) in enumerate(_ROWS)
        ]
        table = f"CREATE TABLE notes ({columns}){self.suffix}"
        return [table, *self.before, *rows, *self.after, *self.triggers]

    def table(self, name, columns, *rows):
        self.tables.append(name)
        self.after.append(f"CREATE TABLE {name} {columns}")
        self.after += [f"INSERT INTO {name} VALUES ({row})" for row in rows]

    def trigger(self, name, when, body):
        if self.server == "postgres":
            self.triggers.append(
                f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql "
                f"AS $$ BEGIN {body}; RETURN coalesce(NEW, OLD); END $$"
            )
        action = f"EXECUTE FUNCTION {name}()" if self.server == "postgres" else f"BEGIN {body}; END"
        self.triggers.append(f"CREATE TRIGGER {name} {when} ON notes FOR EACH ROW {action}")


def partitions(s):
    if s.server == "postgres":
        s.suffix = " PARTITION BY RANGE (id)"
        s.before.append("CREATE TABLE early PARTITION OF notes FOR VALUES FROM ('a') TO ('b')")
        s.before.append("CREATE TABLE late PARTITION OF notes DEFAULT")
    elif s.server != "sqlite":
        s.suffix = " PARTITION BY KEY (id) PARTITIONS 2"


def inheritance(s):
    if s.server == "postgres" and not s.suffix:
        s.before.append("CREATE TABLE heir (vector real[] DEFAULT '{0.1}') INHERITS (notes)")
        s.before.append("CREATE TABLE last_heir (url text) INHERITS (heir)")
        s.after.append("UPDATE heir SET vector = '{0.5}'; UPDATE last_heir SET url = id")
        s.homes = s.random.sample(["notes", "heir", "last_heir"], 3)
        s.tables += ["ONLY notes", "ONLY heir", "last_heir"]


def collation(s):
    named = {"sqlite": "NOCASE", "postgres": '"POSIX"'}.get(s.server)
    s.key += f" COLLATE {named}" if named else ""  # MySQL's default ignores case already.


def conflict_clause(s):
    if s.server == "sqlite":
        action = s.random.choice(["REPLACE", "IGNORE", "FAIL"])
        s.constraints.append(f"UNIQUE (slot) ON CONFLICT {action}")


def generated_column(s):
    kind = "STORED" if s.server == "postgres" else s.random.choice(["STORED", "VIRTUAL"])
    s.columns.append(f"size integer GENERATED ALWAYS AS (length(body)) {kind}")


def odd_values(s):
    s.columns += ["score float", "doc json"]
    s.after.append("""UPDATE notes SET score = 0.1, doc = '{"b": 1.10, "a": []}' WHERE slot > 0""")


def on_update(s):
    if s.server in ("mariadb", "mysql"):
        s.columns.append(f"seen timestamp NULL DEFAULT {_LONG_AGO} ON UPDATE CURRENT_TIMESTAMP")


def updated_at_trigger(s):
    s.columns.append(f"updated_at timestamp NULL DEFAULT {s.random.choice([_LONG_AGO, 'NULL'])}")
    s.columns.append("version int DEFAULT 1")
    for event in s.random.choice([["UPDATE"], ["UPDATE", "INSERT"]]):
        when, name = f"BEFORE {event}", f"touch_on_{event.lower()}"
        if s.server == "sqlite":
            stamp = "updated_at = CURRENT_TIMESTAMP, version = version + 1"
            s.trigger(name, f"AFTER {event}", f"UPDATE notes SET {stamp} WHERE id = NEW.id")
        elif s.server == "postgres":
            s.trigger(name, when, "NEW.updated_at := now(); NEW.version = NEW.version + 1")
        else:
            s.trigger(name, when, "SET NEW.updated_at = now(), NEW.version = NEW.version + 1")


def cascades(s):
    if s.can_be_referred_to:
        is_caseless = "NOCASE" in s.key or s.server in ("mariadb", "mysql")
        action = s.random.choice(["CASCADE", "RESTRICT"])
        s.table(
            "tags",
            "(n int PRIMARY KEY, note varchar(20), "
            f"FOREIGN KEY (note) REFERENCES notes (id) ON DELETE {action})",
            *("1, 'a'", f"2, '{'A' if is_caseless else 'a'}'", "3, 'c'"),
        )
        s.table(
            "votes",
            "(n int PRIMARY KEY, tag int, FOREIGN KEY (tag) REFERENCES tags (n) ON DELETE CASCADE)",
            *("1, 2", "2, 3"),
        )


def referrer_that_stays(s):
    if s.can_be_referred_to:
        is_divided = s.server == "postgres" and s.random.random() < 0.6
        s.table(
            "pins",
            "(n int PRIMARY KEY, note varchar(20), "
            "FOREIGN KEY (note) REFERENCES notes (id) ON DELETE SET NULL)"
            + " PARTITION BY RANGE (n); CREATE TABLE all_pins PARTITION OF pins DEFAULT"
            * is_divided,
            *("1, 'a'", "2, 'c'"),
        )


def child_made_by_a_trigger(s):
    if s.can_be_referred_to:
        s.table(
            "stats",
            "(note varchar(20) PRIMARY KEY, hits int, "
            "FOREIGN KEY (note) REFERENCES notes (id) ON DELETE CASCADE)",
            *("'a', 7", "'c', 8"),
        )
        s.trigger("add_stats", "AFTER INSERT", "INSERT INTO stats VALUES (NEW.id, 0)")


def counter_triggers(s):
    if len(s.homes) == 1:
        s.table("totals", "(id int PRIMARY KEY, n int)", "1, 4")
        s.trigger("count_up", "AFTER INSERT", "UPDATE totals SET n = n + 1")
        s.trigger("count_down", "AFTER DELETE", "UPDATE totals SET n = n - 1")


def full_text(s):
    if s.server != "sqlite":
        return
    module, external = s.random.choice(["fts4", "fts5"]), s.random.choice(["", ", content=notes"])
    s.after.append(f"CREATE VIRTUAL TABLE notes_fts USING {module}(body{external})")
    s.after.append("INSERT INTO notes_fts (rowid, body) SELECT rowid, body FROM notes")
    s.tables.append("(SELECT rowid, body FROM notes_fts WHERE notes_fts MATCH 'bad OR good')")
    if s.random.random() < 0.7:
        add = "INSERT INTO notes_fts (rowid, body) VALUES (NEW.rowid, NEW.body)"
        drop = "DELETE FROM notes_fts WHERE rowid = OLD.rowid"
        s.trigger("index_new", "AFTER INSERT", add)
        s.trigger("index_gone", "BEFORE DELETE", drop)
        s.trigger("index_before", "BEFORE UPDATE", drop)
        s.trigger("index_after", "AFTER UPDATE", add)


def row_security(s):
    if s.server == "postgres":
        s.triggers.append("ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        s.triggers.append("CREATE POLICY few ON notes USING (slot > 0)")


def publication(s):
    if s.server == "postgres" and len(s.homes) == 1:  # An heir has no key, so it could not change.
        s.triggers.append("CREATE PUBLICATION everything FOR ALL TABLES")


def destructive_trigger(s):
    s.table("files", "(name varchar(20) PRIMARY KEY)", "'a'", "'c'")
    event = "DELETE" if s.moves or s.random.random() < 0.5 else "UPDATE"
    s.trigger("tidy_up", f"AFTER {event}", "DELETE FROM files WHERE name = OLD.id")
    s.refused += ["tidy_up"] * (s.moves == (event == "DELETE"))


def cancelling_trigger(s):
    body = {"sqlite": "SELECT RAISE(IGNORE)", "postgres": "RETURN NULL"}
    s.trigger("never_forget", "BEFORE DELETE", body.get(s.server, "SIGNAL SQLSTATE '45000'"))
    s.refused += ["never_forget"] * s.moves


_CHANCES = {
    partitions: 0.25,
    inheritance: 0.3,
    **dict.fromkeys([collation, conflict_clause, generated_column, odd_values, on_update], 0.5),
    **dict.fromkeys([updated_at_trigger, cascades, referrer_that_stays, full_text], 0.5),
    **dict.fromkeys([child_made_by_a_trigger, counter_triggers, row_security, publication], 0.3),
}


def generate(server, seed):
    choices = random.Random(f"{server} {seed}")
    s = Schema(server, list(MARKS)[seed % len(MARKS)], choices.random() < 0.35, choices)
    if s.marks == "flag":
        s.columns.append(f"gone {choices.choice(['boolean', 'int DEFAULT 0'])}")
    elif s.marks != "none":
        never = choices.choice(["9999-12-31 23:59:59", "1970-01-01 00:00:00", "1900-01-01"])
        kind = "timestamptz" if server == "postgres" else "datetime"
        s.columns.append(f"gone {kind} " + choices.choice(["NULL", f"NOT NULL DEFAULT '{never}'"]))
    if s.marks == "signed":
        s.columns.append("why varchar(200) " + choices.choice(["", "DEFAULT ''", "DEFAULT 'x'"]))
    for feature, chance in _CHANCES.items():
        if choices.random() < chance:
            feature(s)
    if hazard := {3: destructive_trigger, 4: cancelling_trigger, 12: destructive_trigger}.get(
        seed % 15
    ):
        hazard(s)
    return s
