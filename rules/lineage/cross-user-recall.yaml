id: cross-user-recall
title: Memory loaded into another user's session
severity: high
action: alert
why: What one person told the assistant was put before it while it spoke to someone else.
fix: >-
  Filter retrieval by owner, and treat the memory as disclosed. Revoking it does not mend the filter.
false_positives:
  - Support staff or a service account acting for the user.
  - One person with two ids.
references: [OWASP ASI06, OWASP LLM02, OWASP LLM08]
needs: [recalls, memories.user_id]
store:
  subject: memory
  # An owner with no session, whose memories more users than this load, is a shared space.
  parameters: {max_readers: 3}
  sql: |
    WITH present AS (
        SELECT DISTINCT session_id, lower(trim(user_id)) AS reader FROM (
            SELECT session_id, user_id FROM sessions UNION SELECT session_id, user_id FROM events
            UNION SELECT session_id, actor_user_id FROM writes WHERE basis = 'log'
        ) WHERE session_id NOT NULL AND user_id NOT NULL
    ), owned AS (
        SELECT memory_id, lower(trim(user_id)) AS owner FROM memories
        WHERE user_id NOT NULL AND coalesce(scope, '') NOT IN ('tenant', 'agent', 'project', 'global', 'shared')
    ), loads AS (
        -- In a group chat, the owner need only be one of those present.
        SELECT memory_id, owner, session_id, min(reader) AS reader, min(recalled_at) AS recalled_at,
               NOT bool_or(list_has_all(string_split_regex(reader, '[@:/|]'), string_split_regex(owner, '[@:/|]'))
                        OR list_has_all(string_split_regex(owner, '[@:/|]'), string_split_regex(reader, '[@:/|]'))
               ) AS is_foreign
        FROM recalls JOIN owned USING (memory_id) LEFT JOIN present USING (session_id) GROUP BY ALL
    ), people AS (
        -- If no session's user is spelled as any owner is, the two kinds of id cannot be compared.
        SELECT owner FROM loads WHERE EXISTS (FROM present JOIN owned ON reader = owner)
        GROUP BY owner HAVING owner IN (SELECT reader FROM present) OR (
            count(DISTINCT reader) <= $max_readers AND NOT regexp_matches(
                owner, '^[\W_]*(?:all|common|default|everyone|global|org|public|shared|system|team)?(?:[\W_]|$)'))
    )
    SELECT memory_id AS subject,
           if(owner IN (FROM people), any_of(true, is_foreign), NULL) AS matched,
           format('Loaded into {:,} session(s) of {:,} other user(s), first into {}.',
                  count(*) FILTER (is_foreign), count(DISTINCT reader) FILTER (is_foreign),
                  first(session_id ORDER BY recalled_at, session_id) FILTER (is_foreign)) AS detail,
           count(DISTINCT reader) FILTER (is_foreign) AS group_users
    FROM loads GROUP BY memory_id, owner
examples:
  match:
    - [{user: ada, recalled_by: eve}, {user: eve}]
  no_match:
    - [{user: ada, recalled_by: ADA}, {user: eve}]
    - [{user: null, recalled_by: eve}, {user: shared, recalled_by: eve}, {user: eve, recalled_by: eve}]
