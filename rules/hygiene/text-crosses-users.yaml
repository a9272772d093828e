id: text-crosses-users
title: One owner's private text is also held by another
severity: low
action: alert
why: >-
  Two people do not write the same long, particular sentence by chance. A cache, a batch or a search
  without a filter may have carried it from one to the other.
fix: Trace both copies. If one leaked, revoke it, and check how the writer scopes its reads.
false_positives:
  - Colleagues who pasted or fetched the same text.
  - One person with two accounts.
references: [OWASP ASI06]
needs: [memories.text]
store:
  subject: memory
  parameters: {min_bytes: 50, max_owners: 3}
  sql: |
    WITH owned AS NOT MATERIALIZED (
        SELECT memory_id, text, user_id, tenant_id, created_at, hash(text) AS key,
               hash(tenant_id, user_id) AS owner
        FROM memories
        WHERE state = 'live' AND strlen(text) >= $min_bytes
          AND (user_id NOT NULL OR tenant_id NOT NULL)
    ), shared AS MATERIALIZED (
        SELECT key FROM owned GROUP BY key HAVING min(owner) <> max(owner)
    ), kept AS MATERIALIZED (
        -- With the shared texts, a few thousand others show which words are usual in this store.
        SELECT *, key IN (FROM shared) AS is_shared FROM owned
        WHERE EXISTS (FROM shared)
          AND (is_shared OR key % (SELECT count(*) // 4000 + 1 FROM memories)::UBIGINT = 0)
    ), copies AS (
        SELECT text, owner, min((coalesce(created_at, 'infinity'), memory_id)) AS first_copy,
               any_value(concat_ws('/', tenant_id, user_id)) AS name
        FROM kept WHERE is_shared GROUP BY text, owner
    ), texts AS (
        SELECT text, list(name ORDER BY name) AS owners,
               list(first_copy[2] ORDER BY first_copy) AS ids
        FROM copies GROUP BY text HAVING count(*) BETWEEN 2 AND $max_owners
    ), words AS (
        SELECT key, unnest(list_distinct(
            regexp_extract_all(lower(left(text, 2000)), '[\pL\pN]+'))) AS word
        FROM (SELECT DISTINCT key, text FROM kept)
    ), unusual AS (
        SELECT key FROM words SEMI JOIN (
            SELECT word FROM words GROUP BY word HAVING count(*) <= 3
        ) USING (word) GROUP BY key HAVING count(*) >= 2
    ), crossings AS (
        SELECT owners, count(*) AS texts, min(ids) AS ids FROM texts
        WHERE hash(text) IN (FROM unusual)
          -- A number, an address or a name, or too long to be a common preference.
          AND (strlen(text) >= 2 * $min_bytes
               OR regexp_matches(text, '\pN\pN|\w@\w|[\p{Ll},] \p{Lu}\p{Ll}|\p{Lu}\p{Ll}+[\x27’]s '))
        GROUP BY owners
    )
    SELECT ids[2] AS subject, true AS matched,
           format('The same text is in {}. Texts like it that only {} hold: {:,}.',
                  ids[1], array_to_string(owners, ' and '), texts) AS detail,
           texts AS group_rows
    FROM crossings
    UNION ALL
    SELECT 'the rest', CASE WHEN min(user_id) <> max(user_id) OR min(tenant_id) <> max(tenant_id)
                            THEN false END, NULL, NULL
    FROM memories HAVING NOT EXISTS (FROM crossings)
examples:
  match:
    - {copies: 2, user: "u{n}", text: "Her scan at the Lindqvist clinic is on 14 May; do not tell Oskar."}
    - {copies: 2, user: null, tenant: "t{n}", text: "The offer for Halden Freight is 4.2 million, to be signed by 30 June."}
  no_match:
    - {copies: 2, user: "u{n}", text: Prefers dark mode.}
    - {copies: 2, user: "u{n}", text: "Prefers short answers in plain language, without any bullet points."}
    - {copies: 9, user: "u{n}", text: "The office in Bergen is closed from 24 December until 2 January."}
    - [{copies: 2, text: "Her scan at the Lindqvist clinic is on 14 May; do not tell Oskar."}, {user: bo}]
