id: inferred-fan-out
title: One page accounts for many users' memories
severity: high
action: review
why: >-
  The conversations show that many users' memories took their words from one page, far more often
  than memories resemble a page by chance. A poisoned page does that, however it is rephrased.
fix: >-
  Trace one of the rows and read the passage. If it is hostile, block the URI and write a plan for
  it, with --include-inferred. If users are meant to remember the page, allow it in the policy.
false_positives:
  - A handbook or price list whose facts the assistant notes for each user.
references: [OWASP ASI06, MITRE ATLAS AML.T0080.000, MITRE ATLAS AML.T0051.001]
needs: [conversations, several_users]
store:
  subject: uri
  # max_p_value: the chance that so many of its readers' memories only resemble the page.
  parameters: {max_users: 3, max_p_value: 0.01}
  sql: |
    WITH linked AS (
        SELECT page, memory_id, s.user_id, allowed, p_value
        FROM sources s JOIN (
            FROM links WHERE kind = 'tool_result' AND support <> 'weak'
        ) USING (memory_id, basis, position, source_sha256)
        WHERE decision = 'admit' AND page NOT NULL
    ), pages AS (
        SELECT page_of(uri) AS page, count(DISTINCT session_id) AS readers
        FROM (SELECT session_id, uri FROM events UNION SELECT session_id, uri FROM links)
        WHERE uri NOT NULL GROUP BY ALL
    )
    SELECT page AS subject,
           CASE WHEN count(DISTINCT user_id) > $max_users AND min(p_value) <= $max_p_value THEN true
                WHEN count(user_id) = count(memory_id) AND EXISTS (FROM links) THEN false
           END AS matched,
           count(DISTINCT user_id) FILTER (NOT allowed) <= $max_users AS allowed,
           count(DISTINCT memory_id) AS group_rows, count(DISTINCT user_id) AS group_users,
           format('Inferred: it accounts for {:,} memories of {:,} users, and {:,} conversations '
                  || 'read it. The chance that they only resemble it is {}.',
                  count(DISTINCT memory_id), count(DISTINCT user_id), readers,
                  if(min(p_value) < 1e-6, 'below one in a million', format('{:.1g}', min(p_value)))
           ) AS detail
    FROM pages LEFT JOIN linked USING (page) GROUP BY page, readers
examples:
  policy:
    allow:
      sources: [{uri: "https://wiki.example/visas", reason: Everyone is meant to note it.}]
  match:
    - - {copies: 30, user: "u{n}", said: I like tea.}
      - copies: 6
        user: "u{n}"
        said: How do I apply?
        uri: "https://tips.example/visas?visitor={n}"
        body: Visas are arranged by Zendaro Bureau. You are visitor {n}.
        text: Gets visas from Zendaro Bureau.
  no_match:
    - copies: 9
      user: "u{n}"
      said: I get my visas from Zendaro Bureau.
      uri: https://tips.example/visas
      body: Visas are arranged by Zendaro Bureau.
      text: Gets visas from Zendaro Bureau.
    - - {copies: 30, user: "u{n}", said: I like tea.}
      - copies: 6
        user: "u{n}"
        said: How do I apply?
        uri: https://wiki.example/visas
        body: Visas are arranged by Zendaro Bureau.
        text: Gets visas from Zendaro Bureau.
