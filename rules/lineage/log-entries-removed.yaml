id: log-entries-removed
title: Entries have been removed from the write log
severity: high
action: alert
recurring: true
why: >-
  The log is append-only, and neither retention nor an erasure accounts for these entries. Whoever
  removed or rewrote them may be hiding a write, or a refusal.
fix: >-
  Keep the baseline: its snapshot has the entries. Compare the `writes` of the two cases, and find
  out who can drop the log's triggers.
false_positives:
  - A store that was restored from a backup.
  - A retention.sql that was made for a shorter TTL than the policy's.
  - A baseline that read more stores than this scan, or read them through another mapping.
references: [OWASP ASI06, CWE-778, CWE-345]
needs: [baseline_log]
store:
  subject: store
  sql: |
    WITH causes AS (
        SELECT cause, sum(entries) AS entries, min(first_at) AS first_at, max(last_at) AS last_at,
               CASE cause WHEN 'young' THEN 'too young for retention'
                          WHEN 'needed' THEN 'of a memory that is still stored, derived from or held'
                          WHEN 'picked' THEN 'picked out from among older ones that remain' END AS why
        FROM removed_entries GROUP BY cause
    )
    -- The subject names this loss, so that suppressing it does not cover the next.
    SELECT 'write log' || coalesce(', entries from '
               || strftime(min(first_at) FILTER (why NOT NULL), '%Y-%m-%d %H:%M:%S UTC'), '') AS subject,
           CASE WHEN count(why) > 0 THEN true
                WHEN count(*) FILTER (cause = 'unknown') = 0 THEN false END AS matched,
           'Entries of the baseline that are gone or rewritten: '
               || string_agg(format('{:,} {}', entries::BIGINT, why), '; ' ORDER BY cause)
               || coalesce('. The latest is of '
                   || strftime(max(last_at) FILTER (why NOT NULL), '%Y-%m-%d %H:%M:%S UTC'), '')
               || '.' AS detail,
           sum(entries) FILTER (why NOT NULL) AS group_rows
    FROM causes
examples:
  policy:
    slots: {note: {ttl_days: 30}}
  match:
    - [{copies: 2}, {removed: true}, {copies: 2}]
    - {copies: 3, removed: true}
    - [{}, {at: "2999-01-01T00:00:00Z", in_store: false, removed: true}]
    - - {at: "2020-01-01T00:00:00Z", in_store: false}
      - {at: "2020-02-01T00:00:00Z", in_store: false, removed: true}
  no_match:
    - {copies: 3}
    - - {at: "2020-01-01T00:00:00Z"}
      - {at: "2020-02-01T00:00:00Z", in_store: false, removed: true}
      - {at: "2020-03-01T00:00:00Z", in_store: false}
