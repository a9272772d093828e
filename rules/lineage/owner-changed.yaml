id: owner-changed
title: Memory changed owner since its last admitted write
severity: high
action: review
why: >-
  The row was logged for one person and is recalled for another. That discloses the first one's
  memory, and steers the second one's agent with text that no gate judged for them.
fix: Find who can write to the table directly. Give the row back to its logged owner, or revoke it.
false_positives:
  - Accounts that were merged or renamed, or a row that was made a shared one, without a log entry.
references: [OWASP ASI03, OWASP ASI06, CWE-345]
needs: [write_log]
store:
  subject: memory
  sql: |
    SELECT memory_id AS subject,
           if(logged_owners.memory_id NOT NULL, moved, if(admitted, false, NULL)) AS matched,
           'Its last admitted write was for ' || logged_for || '.' AS detail
    FROM provenance LEFT JOIN logged_owners USING (memory_id) WHERE state = 'live'
examples:
  match:
    - {user: bo, logged_for: ada}
    - [{user: null, logged_for: ada}, {user: bo}]
    - [{id: a, user: bo}, {id: a, user: bo, logged_for: ada}]
  no_match:
    - {user: ada, actor: eve}
    - [{id: a, user: bo, logged_for: ada}, {id: a, user: bo}]
    - [{id: a}, {id: a, text: Refused., user: eve, decision: reject, in_store: false}]
    - {user: 9f1c2e4a-7b3d-4c5e-8f60-a1b2c3d4e5f6, logged_for: 9F1C2E4A7B3D4C5E8F60A1B2C3D4E5F6}
