"""Which conversation wrote a memory, and which ones loaded it afterwards."""

from memaudit.snapshot.reader import Relation, Snapshot

# Seconds. Two clocks differ by less than SKEW, unless one is set to another zone.
SKEW, ZONES = 300, 14 * 3600
# A background extractor usually runs within PROMPTLY of the conversation, and at latest overnight.
PROMPTLY, OVERNIGHT = 3600, 24 * 3600
_RIVAL_CONVERSATIONS = 3

_CONVERSATIONS = """
WITH known AS (
    SELECT session_id, coalesce(arg_min(e.user_id, sequence), min(s.user_id)) AS user_id
    FROM events e LEFT JOIN sessions s USING (session_id) GROUP BY session_id
)
-- If no owner is spelled as any conversation's user is, the two kinds of id cannot be compared.
SELECT session_id, if(EXISTS (FROM known SEMI JOIN memories USING (user_id)), user_id, NULL)
       AS user_id
FROM known
"""

# Writes that a system's own history has, but no source for; and memories with no write at all.
_TARGETS = """
SELECT row_number() OVER (ORDER BY position NULLS LAST, memory_id) AS target_id, * FROM (
    SELECT memory_id, basis, position, write_id, w.session_id,
           coalesce(subject_user_id, user_id) AS user_id, written_at,
           coalesce(stored_sha256, candidate_sha256) AS sha256,
           coalesce(stored_sha256 = content_sha256, false) AS is_current,
           origin IS NULL AS is_timed, NULL AS file
    FROM writes w LEFT JOIN memories USING (memory_id)
    WHERE basis NOT IN ('log', 'git') AND operation IS DISTINCT FROM 'delete'
      AND coalesce(len(sources), 0) = 0
    UNION ALL BY NAME
    SELECT memory_id, user_id, coalesce(updated_at, created_at) AS written_at,
           content_sha256 AS sha256, true AS is_current,
           -- A file's time is that of its latest edit, not of each entry.
           coalesce(user_id, created_at::TEXT) NOT NULL AS is_timed,
           if(is_timed, NULL, container) AS file
    FROM memories m WHERE text NOT NULL AND NOT EXISTS (
        FROM writes w WHERE w.memory_id = m.memory_id AND basis <> 'git' AND decision = 'admit'
        AND (stored_sha256 = content_sha256) IS NOT false
    )
)
"""

_NAMED_BY_THE_RECORD = """
SELECT target_id, e.session_id, e.sequence, 'call' AS evidence
FROM {targets} t JOIN events e ON e.session_id = t.session_id AND e.tool_call_id = t.write_id
WHERE kind = 'tool_call'
QUALIFY row_number() OVER (
    PARTITION BY target_id ORDER BY abs(epoch("at") - epoch(written_at)), e.sequence) = 1
"""
_BATCH_OF_THE_RECORD = """
SELECT target_id, e.session_id, e.sequence, 'batch' AS evidence, 0 AS gap
FROM {targets} JOIN (SELECT *, unnest(write_ids) AS write_id FROM events) e USING (write_id)
"""

# A search holds a memory's text too, so the holder must be there when the memory first was.
_HELD_BY_A_CALL = f"""
WITH sightings AS (
    SELECT target_id, m.*, written_at, epoch("at") - epoch(written_at) AS lateness,
           "at" IS NOT DISTINCT FROM min("at") OVER (PARTITION BY target_id, by_text) AS is_first
    FROM {{targets}} t JOIN {{mentions}} m USING (memory_id) WHERE is_current AND kind <> 'user'
), calls AS (
    SELECT s.*, if(s.kind = 'tool_call', s.sequence, coalesce(c.sequence, s.sequence - 1)) AS call,
           c."at" AS called_at, coalesce(abs(lateness) <= {SKEW}, NOT is_foreign) AS is_near
    FROM sightings s ASOF LEFT JOIN (FROM events WHERE kind = 'tool_call') c
      ON s.session_id = c.session_id AND s.tool_call_id = c.tool_call_id AND s.sequence > c.sequence
    WHERE s.kind IN ('tool_call', 'tool_result')
)
SELECT target_id, session_id, call AS sequence,
       CASE WHEN NOT by_text THEN 'key' WHEN kind = 'tool_call' THEN 'text' ELSE 'result' END
           AS evidence, lateness, by_key, "at"
FROM calls
WHERE CASE WHEN NOT by_text THEN is_near AND (kind = 'tool_call' OR is_first)
           WHEN kind = 'tool_result' THEN is_near AND is_first AND written_at >= called_at
           ELSE is_near
                OR (NOT is_foreign AND (lateness < 0 OR is_first AND lateness <= {ZONES})) END
"""
# A line may be in many files. A call wrote it to the one that it names best, not to them all.
_TO_THAT_FILE = """
WITH in_files AS (
    SELECT DISTINCT target_id, h.session_id, h.sequence, t.sha256, uri,
           if(suffix('/' || uri, '/' || replace(url_encode(file), '%2F', '/')), 1 + length(file),
              contains(decode(body, 'replace'), regexp_extract(file, '[^/]*$'))::INT) AS fit
    FROM held h JOIN {targets} t USING (target_id)
    JOIN events e ON (e.session_id, e.sequence) = (h.session_id, h.sequence)
    JOIN payloads ON body_sha256 = source_sha256 WHERE file NOT NULL
), elsewhere AS (
    FROM in_files QUALIFY (fit = 0 AND uri NOT NULL)
        OR count(*) OVER (PARTITION BY session_id, sequence, sha256 ORDER BY fit DESC) > 1
)
SELECT target_id, session_id, sequence, evidence
FROM held ANTI JOIN elsewhere USING (target_id, session_id, sequence)
QUALIFY row_number() OVER (PARTITION BY target_id ORDER BY
    evidence <> 'text', floor(abs(lateness) / 2), NOT by_key, "at", session_id, sequence) = 1
"""

# A run is an unbroken stretch of one conversation among those of an owner: '' stands for an
# unknown owner, and '*' for anybody.
_ACTIVE_BEFORE = f"""
WITH timed AS (
    SELECT unnest(['*', coalesce('=' || c.user_id, '')]) AS owner, session_id, sequence, "at"
    FROM events JOIN {{conversations}} c USING (session_id)
    WHERE "at" NOT NULL AND write_ids IS NULL
), runs AS (
    SELECT owner, session_id, "at", row_number() OVER (
        PARTITION BY owner ORDER BY "at", session_id, sequence) AS run
    FROM (FROM timed QUALIFY session_id IS DISTINCT FROM lag(session_id) OVER (
        PARTITION BY owner ORDER BY "at", session_id, sequence))
), probes AS (
    SELECT target_id, written_at, user_id,
           unnest(if(user_id IS NULL, ['*'], ['=' || user_id, ''])) AS owner,
           -- A time in whole seconds was probably cut short.
           written_at + if(epoch_us(written_at) % 1000000 = 0, 999, 0) * INTERVAL 1 MILLISECOND
               AS until
    FROM {{targets}} ANTI JOIN {{recorded}} USING (target_id)
    WHERE is_current AND is_timed AND written_at NOT NULL
), latest AS (
    SELECT p.*, unnest(range(r.run - {_RIVAL_CONVERSATIONS - 1}, r.run + 1)) AS run
    FROM probes p ASOF JOIN (
        SELECT owner, "at", max(run) AS run FROM runs GROUP BY ALL
    ) r ON p.owner = r.owner AND p.until >= r."at"
), rivals AS (
    SELECT DISTINCT target_id, written_at, until, session_id, owner
    FROM latest JOIN runs USING (owner, run)
)
SELECT target_id, r.session_id, e.sequence, if(prefix(owner, '='), 'owner', 'time') AS evidence,
       greatest(0, epoch(written_at) - epoch(e."at")) AS gap
FROM rivals r ASOF JOIN (
    SELECT session_id, "at", max(sequence) AS sequence FROM events WHERE "at" NOT NULL GROUP BY ALL
) e ON r.session_id = e.session_id AND r.until >= e."at"
WHERE gap <= {OVERNIGHT}
"""

_LOADS = """
WITH written AS (
    SELECT memory_id, session_id, sequence, "at", tool_call_id FROM {recorded}
    JOIN (SELECT target_id, memory_id FROM {targets} WHERE is_current) USING (target_id)
    JOIN events USING (session_id, sequence)
), first_written AS (SELECT memory_id, min("at") AS first_at FROM written GROUP BY memory_id),
dated AS (
    SELECT m.*, coalesce(m."at" < least(created_at, first_at), false) OR EXISTS (
        FROM written w WHERE (w.memory_id, w.session_id) = (m.memory_id, m.session_id)
        AND m.sequence < w.sequence AND NOT m.by_key
    ) AS is_earlier
    FROM {mentions} m JOIN memories USING (memory_id) LEFT JOIN first_written USING (memory_id)
), quoted AS (SELECT DISTINCT memory_id, kind, tool_name FROM dated WHERE is_earlier AND by_text)
SELECT memory_id, session_id, sequence, turn_index, "at" FROM dated d
WHERE kind <> 'tool_call' AND (by_key OR NOT is_earlier)
  -- The result of a call that holds the memory only acknowledges it.
  AND NOT EXISTS (
      FROM (FROM written UNION ALL BY NAME FROM dated WHERE kind = 'tool_call' AND by_text) w
      WHERE (w.memory_id, w.session_id, w.tool_call_id)
            = (d.memory_id, d.session_id, d.tool_call_id)
        AND d.tool_call_id NOT NULL
  )
  -- What a tool or prompt said before it was a memory, it may say again by itself.
  AND (by_key OR NOT EXISTS (
      FROM quoted q WHERE q.memory_id = d.memory_id AND (d.is_foreign OR (
          q.kind = d.kind AND q.kind <> 'state' AND q.tool_name IS NOT DISTINCT FROM d.tool_name))
  ))
  -- Another user may once have had the same short fact.
  AND (by_key OR NOT is_foreign OR size >= 30 AND kind <> 'user' AND NOT EXISTS (
      FROM dated c WHERE (c.memory_id, c.reader) = (d.memory_id, d.reader) AND c.kind = 'tool_call'
  ))
"""


def conversations(snapshot: Snapshot) -> Relation:
    """Each `session_id`, with its `user_id` if that can be compared with the memories' owners."""
    return snapshot.keep(_CONVERSATIONS, "conversations")


def with_evident_owners(snapshot: Snapshot, known: Relation, mentions: Relation) -> Relation:
    """A conversation that names no user is taken to be of the one whose memories it holds."""
    query = f"""
    SELECT session_id, coalesce(user_id, owner) AS user_id FROM {known} LEFT JOIN (
        SELECT session_id, min(user_id) AS owner FROM {mentions} WHERE by_key OR kind = 'state'
        GROUP BY session_id HAVING count(DISTINCT user_id) = 1
    ) USING (session_id)
    """
    return snapshot.keep(query, "conversations")


def targets(snapshot: Snapshot) -> Relation:
    """The writes to account for. One that is not in `writes` yet has no `position`."""
    return snapshot.keep(_TARGETS, "targets")


def recorded_writers(snapshot: Snapshot, targets: Relation, mentions: Relation) -> Relation:
    """For each target that has one, the call that wrote it."""
    query = f"""
    WITH named AS ({_NAMED_BY_THE_RECORD.format(targets=targets)}),
         held AS ({_HELD_BY_A_CALL.format(targets=targets, mentions=mentions)})
    FROM named UNION ALL FROM ({_TO_THAT_FILE.format(targets=targets)})
    ANTI JOIN named USING (target_id)
    """
    return snapshot.keep(query, "recorded")


def anchors(
    snapshot: Snapshot, targets: Relation, recorded: Relation, conversations: Relation
) -> Relation:
    """Each point of a conversation at which a target may have been written, likeliest first."""
    names = {"targets": targets, "recorded": recorded, "conversations": conversations}
    query = f"""
    SELECT row_number() OVER (ORDER BY target_id, session_id, sequence) AS anchor_id, *,
           row_number() OVER (
               PARTITION BY target_id ORDER BY evidence = 'time', gap, session_id, sequence) AS nth
    FROM (
        SELECT DISTINCT ON (target_id, session_id) * FROM (
            FROM {recorded}
            UNION ALL BY NAME
            FROM ({_BATCH_OF_THE_RECORD.format(**names)}) ANTI JOIN {recorded} USING (target_id)
            UNION ALL BY NAME ({_ACTIVE_BEFORE.format(**names)})
        ) ORDER BY evidence <> 'batch', sequence DESC
    )
    """
    return snapshot.keep(query, "anchors")


def loads(
    snapshot: Snapshot, targets: Relation, recorded: Relation, mentions: Relation
) -> Relation:
    """Each event through which a conversation was given a stored memory."""
    query = _LOADS.format(targets=targets, recorded=recorded, mentions=mentions)
    return snapshot.keep(query, "loads")
