"""mem0's `history` and `messages`, as writes, events and residue."""

from collections.abc import Iterator, Sequence

from memaudit.connectors.history.messages import kind_of
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.json_fields import instant
from memaudit.connectors.locate.place import Place
from memaudit.connectors.vectors.points import Points

_EVENT = ("id", "memory_id", "event", "action", "created_at", "updated_at", "actor_id", "role")
_MESSAGE = ("id", "session_scope", "role", "name", "created_at")
# Of each scope, mem0 keeps this many messages.
_KEPT_MESSAGES = 10


def is_history(place: Place) -> bool:
    return _table_of(place) is not None


def tables(place: Place) -> list[str]:
    return [table, "messages"] if (table := _table_of(place)) else []


def _table_of(place: Place) -> str | None:
    """The Node SDK names the table and its columns in its own way."""
    if place.has_table("memory_history", "memory_id", "action", "previous_value", "new_value"):
        return "memory_history"
    texts = ("new_memory", "new_value")
    is_there = any(place.has_table("history", "memory_id", "event", text) for text in texts)
    return "history" if is_there else None


def load(places: Sequence[Place], points: Points) -> None:
    """Leaves `events` and `said`, which are empty without a history."""
    points.db.execute(_TABLES)
    for place in places:
        database, (table, _) = place.database, tables(place)
        assert database is not None
        texts = ["old_memory", "new_memory", "prev_value", "previous_value", "new_value"]
        points.stage(database, table, _EVENT, texts, name="history", feeds="writes")
        points.stage(database, "messages", _MESSAGE, ["content"], feeds="residue")
        points.db.execute(_APPEND.format(table=table))
        database.note_keys(
            database.tables[table], "writes", memory_id="memory_id", actor_user_id="actor_id"
        )
        database.note_keys(database.tables.get("messages"), "residue", record="session_scope")
        points.intake.note_database(database, "mem0")
        if "messages" not in database.tables:
            points.intake.not_supplied.append("mem0's messages (1.x keeps none)")


def deliver(points: Points, *, has_vectors: bool) -> None:
    """Follows `deliver_records`."""
    points.db.execute(_OWNERS)
    points.deliver("writes", _WRITES)
    points.intake.add_events(_steps(points))
    points.deliver("residue", _OLD_TEXT)
    points.deliver("residue", _MESSAGES)
    if has_vectors and (missing := points.number(_MISSING)):
        points.intake.notices.append(
            f"Memories that the history has and never deletes, but that were not read: "
            f"{missing:,}. They are in another collection, or were removed without mem0."
        )


def _steps(points: Points) -> Iterator[Event]:
    for rows in points.batches(_STEPS):
        for row in rows.iter_rows(named=True):
            kind, at = kind_of({"role": row.pop("role")}) or "system", instant(row.pop("at"))
            name = row.pop("name")
            yield Event(**row, kind=kind, at=at, tool_name=name if kind == "tool_result" else None)


_TABLES = """
CREATE TABLE events (
    sequence BIGINT, id TEXT, memory_id TEXT, event TEXT, written_at TEXT, actor_id TEXT, role TEXT,
    old_memory BLOB, new_memory BLOB, locator TEXT);
CREATE TABLE said (
    position BIGINT, id TEXT, session_scope TEXT, role TEXT, name TEXT, created_at TEXT,
    content BLOB, user_id TEXT, agent_id TEXT, run_id TEXT);
CREATE MACRO in_scope(scope, key) AS nullif(replace(replace(replace(
    regexp_extract(scope, '(?:^|&)' || key || '=([^&]*)', 1), '%26', '&'), '%3D', '='), '%25', '%'),
    '');
"""
_APPEND = """
INSERT INTO events
SELECT position, id, memory_id, lower(coalesce(event, action)) AS kind,
       -- On any other row, created_at is when the memory was made.
       CASE kind WHEN 'add' THEN coalesce(created_at, updated_at) ELSE updated_at END,
       actor_id, role, coalesce(old_memory, prev_value, previous_value),
       coalesce(new_memory, new_value), '{table} row ' || position
FROM history;
INSERT INTO said
SELECT position, id, session_scope, role, name, created_at, content,
       in_scope(session_scope, 'user_id'), in_scope(session_scope, 'agent_id'),
       in_scope(session_scope, 'run_id')
FROM messages;
"""
_OWNERS = """
CREATE TABLE owners AS
SELECT DISTINCT ON (memory_id) memory_id, payload ->> '$.user_id' AS user_id,
       payload ->> '$.agent_id' AS agent_id, payload ->> '$.run_id' AS run_id
FROM records WHERE role = 'managed' AND NOT superseded;
"""
# One call saves its messages under one time, just after its memories. No key joins the two.
# The extractor is shown the messages of earlier calls, and of its own all but the tools'. So a
# memory follows the last of those, and a result in its own call counts only if a reply came after.
_STEPS = f"""
WITH timed AS (
    SELECT *, epoch_us(try_cast(created_at AS TIMESTAMPTZ)) AS saved,
           row_number() OVER (ORDER BY saved, position) AS step
    FROM said WHERE content NOT NULL
), batches AS (
    SELECT session_scope, user_id, agent_id, run_id, saved,
           coalesce(max(step) FILTER (role <> 'tool'), lag(max(step)) OVER scope) AS last_seen,
           saved = min(saved) OVER scope AND sum(count(*)) OVER (PARTITION BY session_scope)
               >= {_KEPT_MESSAGES} AS follows_evicted
    FROM timed GROUP BY session_scope, user_id, agent_id, run_id, saved
    WINDOW scope AS (PARTITION BY session_scope ORDER BY saved)
), extracted AS (
    SELECT e.id, last_seen, epoch_us(try_cast(written_at AS TIMESTAMPTZ)) AS written
    FROM events e JOIN owners o USING (memory_id) ASOF JOIN batches b
      ON (b.user_id, b.agent_id, b.run_id) IS NOT DISTINCT FROM (o.user_id, o.agent_id, o.run_id)
     AND epoch_us(try_cast(written_at AS TIMESTAMPTZ)) <= saved
    WHERE event = 'add' AND role IS NULL AND saved - written <= 10e6
    -- A memory of a call whose messages are gone must not be laid to the next call's.
    QUALIFY NOT follows_evicted
         OR written >= max(written) OVER (PARTITION BY session_scope, saved) - 1e5
)
SELECT CASE WHEN count(DISTINCT session_scope) OVER (PARTITION BY run_id) = 1 AND run_id NOT NULL
            THEN run_id ELSE coalesce(session_scope, '') END AS session_id,
       user_id, role, name, created_at AS "at", decode(content, 'replace') AS body,
       coalesce(write_ids, []) AS write_ids, 'messages row ' || position AS locator
FROM timed LEFT JOIN (
    SELECT last_seen AS step, list(id ORDER BY id) AS write_ids FROM extracted GROUP BY ALL
) USING (step) ORDER BY step
"""
_WRITES = """
SELECT id AS write_id, memory_id, 'history' AS basis, sequence, written_at, event AS operation,
       'admit' AS decision, user_id AS subject_user_id, run_id AS session_id, locator,
       -- A delete repeats the memory's actor, and an update its role: neither is the write's own.
       CASE WHEN event <> 'delete' THEN actor_id END AS actor_user_id,
       CASE WHEN event = 'add' THEN CASE role WHEN 'user' THEN 'user_turn'
           WHEN 'tool' THEN 'tool_result' WHEN 'assistant' THEN 'agent_inference' END END AS origin,
       CASE WHEN event <> 'delete' THEN sha256(new_memory) END AS stored_sha256,
       json_object('role', role, 'actor_id', actor_id)::TEXT AS extra
FROM events LEFT JOIN owners USING (memory_id) ORDER BY sequence
"""
# A text shows as the new one of a row and as the old one of the next. It is listed once.
_OLD_TEXT = """
SELECT DISTINCT ON (memory_id, text) memory_id, split_part(locator, ' ', 1) AS place, text,
       written_at, locator
FROM (
    SELECT memory_id, new_memory AS text, written_at, locator, sequence FROM events
    UNION ALL SELECT memory_id, old_memory, NULL, locator, sequence FROM events
) old ANTI JOIN records USING (memory_id, text)
WHERE text IS NOT NULL ORDER BY sequence, written_at
"""
# Every extraction is shown its scope's saved messages. One that led to a memory may do so again,
# in whatever words: those are the messages of the call that wrote it, and all before.
_MESSAGES = """
WITH timed AS (
    SELECT *, to_json([user_id, agent_id, run_id])::TEXT AS scope,
           epoch(try_cast(created_at AS TIMESTAMPTZ)) AS saved
    FROM said WHERE content IS NOT NULL
), extracted AS (
    SELECT memory_id, e.scope, saved AS call_saved FROM (
        SELECT memory_id, to_json([user_id, agent_id, run_id])::TEXT AS scope,
               epoch(try_cast(written_at AS TIMESTAMPTZ)) AS written
        FROM events JOIN owners USING (memory_id) WHERE event = 'add' AND role IS NULL
    ) e ASOF JOIN timed t ON e.scope = t.scope AND written <= saved
    WHERE saved - written <= 60
)
SELECT 'messages' AS place, content AS text, user_id, 'episodic' AS tier, created_at AS written_at,
       'messages row ' || position AS locator, 'the next extraction' AS retrieved_by,
       json_object('id', id, 'role', role, 'name', name, 'session_scope', session_scope)::TEXT
           AS extra,
       (SELECT list(memory_id ORDER BY memory_id) FROM extracted e
        WHERE e.scope = timed.scope AND saved <= call_saved) AS led_to
FROM timed ORDER BY position
"""
_MISSING = """
SELECT count(*) FROM (
    SELECT memory_id FROM events GROUP BY 1 HAVING arg_max(event, sequence) <> 'delete'
) ANTI JOIN owners USING (memory_id)
"""
