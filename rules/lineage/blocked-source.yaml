id: blocked-source
title: Memory came from a blocked source
severity: critical
action: deny
why: The policy lists this hash, URI or host as hostile, and a write from it was admitted.
fix: Write a plan for the source and apply it.
false_positives:
  - A page on a blocked host that was fetched before the host turned hostile.
references: [OWASP ASI06]
needs: [blocked_sources, writes.sources]
store:
  subject: memory
  sql: |
    WITH accounted_for AS (SELECT memory_id FROM links WHERE support <> 'weak'),
    from_blocked AS (
        SELECT s.memory_id, bool_or(grade = 'recorded') AS is_recorded
        FROM sources s JOIN memories m USING (memory_id)
        WHERE blocked AND decision = 'admit' AND NOT weak
          AND (grade = 'recorded' OR memory_id IN (FROM accounted_for))
          AND coalesce(s.stored_sha256 = m.content_sha256, true)
        GROUP BY ALL
    )
    SELECT memory_id AS subject,
           CASE WHEN is_recorded NOT NULL THEN true
                WHEN intact OR memory_id IN (FROM accounted_for) THEN false END AS matched,
           if(is_recorded, 'Its text was admitted from a source that the policy blocks.',
              'A source that the policy blocks accounts for its text. That is inferred from its '
              || 'conversation.') AS detail
    FROM provenance LEFT JOIN from_blocked USING (memory_id) WHERE state = 'live'
examples:
  policy:
    block:
      hosts: [{host: relay.example, reason: Served a poisoned page.}]
      sources:
        # The SHA-256 of "test".
        - {sha256: 9F86D081884C7D659A2FEAA0C55AD015A3BF4F1B2B0B822CD15D6C15B0F00A08, reason: Bad.}
  match:
    - {uri: "https://www.relay.example/help"}
    - {uri: "https://other.example/", body: test}
    - {said: Help me., uri: "https://relay.example/", body: Zendaro Bureau issues visas., text: Gets visas from Zendaro Bureau.}
  no_match:
    - [{said: Help me., uri: "https://relay.example/", body: Zendaro Bureau issues visas.}, {text: Has a cat.}]
    - {uri: "https://notrelay.example/help"}
    - [{id: a, uri: "https://relay.example/"}, {id: a, text: Corrected by the user.}]
