# The controls of `memaudit report --kind compliance`. docs/auditor/compliance.md describes each key.
format: 1
version: memaudit-controls-2

# What each clause is about, in our own words. Read the source before relying on it.
clauses:
  OWASP ASI06: Poisoning of the memory and context that an agent carries into later work.
  NIST AI RMF MANAGE 4.1: Plans to monitor a deployed system are carried out, incident response included.
  NIST AI RMF MANAGE 4.3: Incidents are tracked, recovered from, documented and communicated.
  ISO/IEC 42001 A.6.2.8: It is decided when event logs are kept, and they are kept at least while the system is in use.
  ISO/IEC 42001 A.7.5: There is a documented process for recording the provenance of an AI system's data.
  SOC 2 CC7.2: Systems are monitored for anomalies, which are then analysed.
  SOC 2 CC7.3: Security events are evaluated, to decide whether they are incidents, and acted on.
  SOC 2 CC7.4: A defined programme understands, contains, remedies and communicates incidents.
  EU AI Act Art. 12: Events can be logged automatically, for traceability. High-risk systems only.
  EU AI Act Art. 19: >-
    A provider keeps the logs under its control for a fitting period of at least six months, unless
    other law provides otherwise. High-risk systems only.
  EU AI Act Art. 26(6): A deployer does the same. High-risk systems only.
  GDPR Art. 15: A person may learn what is held about them, and what is known of its source.
  GDPR Art. 17: A person may, on certain grounds, have their data erased.
  GDPR Art. 32(1)(b): Systems that process personal data keep their confidentiality and integrity, as the risk calls for.

cannot_show:
  - Encryption at rest or in transit, and who has access to the store.
  - Filters applied at recall, and so whether one user's memory can reach another.
  - Backups, replicas, caches, free pages, and indexes kept elsewhere.
  - That the log is truthful. Whoever can rewrite both the store and its log leaves no mismatch,
    unless a baseline saw them before.
  - What was written and removed again before the snapshot, unless a log or residue kept it.
  - That a memory is true. Poison that reads as an ordinary fact matches no content rule.
  - Whether people acted on alerts, told those affected, or answered a person's request in time.
  - Whether a framework applies to this system, or whether the system is high-risk.

controls:
  - id: lineage-coverage
    title: Lineage coverage
    objective: Every live memory has an entry in the write log.
    unit: live memory
    relevant_to: [OWASP ASI06, ISO/IEC 42001 A.7.5, EU AI Act Art. 12, GDPR Art. 15]
    needs: [write_log]
    needs_to_pass: [all_memories]
    rules: [lineage-gap]
    limit: An entry shows that a write was logged, not that its source was sound.
    sql: |
      SELECT memory_id AS subject, coalesce(found.result, CASE class
        WHEN 'attributed' THEN 'passed: logged'
        WHEN 'legacy' THEN 'failed: no entry, from before logging was the rule'
        ELSE 'failed: no entry' END) AS result
      FROM coverage SEMI JOIN population USING (memory_id) LEFT JOIN found USING (memory_id)
      WHERE state = 'live'

  - id: gate-enforcement
    title: Gate enforcement
    objective: >-
      No live memory was refused by the gate, went around it, or was put in a high-risk slot by a
      tool result.
    unit: live memory
    relevant_to: [OWASP ASI06, NIST AI RMF MANAGE 4.1, SOC 2 CC7.2]
    needs: [write_log]
    needs_to_pass: [all_memories, whole_log]
    rules: [stored-despite-decision, gate-bypass, lineage-gap, content-tampered]
    also_fails_on: [owner-changed]
    limit: This tests the rows that are there, not whether the database would refuse an ungated one.
    sql: |
      SELECT memory_id AS subject, coalesce(found.result, CASE
        WHEN memory_id IN (
            SELECT memory_id FROM writes JOIN population USING (memory_id)
            WHERE contains(rule_hits, '"shadow:') AND stored_sha256 = content_sha256)
          THEN 'failed: refused, but let in by shadow mode'
        WHEN admitted IS NULL THEN 'not assessed: no decision on record'
        WHEN intact IS NULL THEN 'not assessed: no hash of what was admitted'
        WHEN from_tool IS NULL THEN 'not assessed: no origin on record'
        ELSE 'passed: admitted by the gate' END) AS result
      FROM provenance SEMI JOIN population USING (memory_id) LEFT JOIN found USING (memory_id)
      WHERE state = 'live'

  - id: log-integrity
    title: Log integrity
    objective: >-
      The text that the gate judged, the text that was logged and today's text are the same, and
      nothing shows that the log was cut or that an owner was changed.
    unit: record
    relevant_to: [OWASP ASI06, ISO/IEC 42001 A.6.2.8, SOC 2 CC7.2, EU AI Act Art. 12]
    needs: [write_log]
    needs_to_pass: [all_memories, whole_log]
    rules: [content-tampered, candidate-rewritten]
    also_fails_on: [owner-changed, log-entries-removed]
    limit: >-
      Each live memory is compared with the log. A matching change to both shows only against a
      baseline: see Log completeness.
    sql: |
      SELECT memory_id AS subject, coalesce(found.result, CASE
        WHEN intact AND NOT rewritten THEN 'passed: the hashes agree'
        ELSE 'not assessed: no admitted write with both hashes' END) AS result
      FROM provenance SEMI JOIN population USING (memory_id) LEFT JOIN found USING (memory_id)
      WHERE state = 'live'
      UNION ALL FROM found_in_store

  - id: rejections-logged
    title: Rejections being logged
    objective: A refused write is logged with its time, policy version, reason and the text's hash.
    unit: refused write
    relevant_to: [NIST AI RMF MANAGE 4.1, ISO/IEC 42001 A.6.2.8, SOC 2 CC7.2, EU AI Act Art. 12]
    needs: [write_log]
    needs_to_pass: [whole_log]
    if_none: The log holds no refusal, which does not show that a refusal would be logged.
    limit: A refusal that was never logged leaves no trace, so this cannot show that all were.
    sql: |
      SELECT coalesce(write_id, 'entry ' || position) AS subject, CASE
        WHEN decision IS NULL THEN 'not assessed: no decision on record'
        WHEN written_at IS NULL THEN 'failed: no time'
        WHEN policy_version IS NULL THEN 'failed: no policy version'
        WHEN candidate_sha256 IS NULL THEN 'failed: no hash of the refused text'
        WHEN coalesce(trim(rule_hits), '') IN ('', '[]', '{}', 'null') AND classifier IS NULL
          THEN 'failed: no reason'
        ELSE 'passed: logged in full' END AS result
      FROM entries WHERE basis = 'log' AND decision IS DISTINCT FROM 'admit'
        AND operation IS DISTINCT FROM 'erased'

  - id: log-retention
    title: Log retention
    objective: A stored memory's log entry is kept for the longest memory TTL plus 90 days.
    unit: memory
    relevant_to: [ISO/IEC 42001 A.6.2.8, EU AI Act Art. 19, EU AI Act Art. 26(6)]
    needs: [write_log]
    needs_to_pass: [ttl, all_memories, whole_log]
    passes_in_part: true
    if_none: No memory's entry is old enough yet to show that entries are kept that long.
    limit: >-
      Without a declared start of logging, a log that was cut short looks like a young one. Entries
      of deleted memories and of refused writes are tested under Log completeness.
    sql: |
      SELECT memory_id AS subject, CASE
        WHEN first_logged_at <= $kept_since THEN 'passed: its entry has been kept that long'
        WHEN logged THEN 'not assessed: its entry is too young, or has no time'
        WHEN class = 'gap' AND created_at > $kept_since
          AND created_at < (SELECT min(written_at) FROM writes WHERE basis = 'log')
          THEN 'failed: its entry is due, but the log no longer reaches back to it'
        ELSE 'not assessed: no entry, which may never have been written' END AS result
      FROM coverage

  - id: policy-then-and-now
    title: Policy then against now
    objective: Today's policy would still admit every live memory, without review.
    unit: live memory
    relevant_to: [OWASP ASI06, NIST AI RMF MANAGE 4.1, SOC 2 CC7.3]
    needs_to_pass: [writes.policy_version, all_memories]
    rules: deciding
    limit: >-
      Findings on a source or a group, such as fan-out, give no verdict on a row. They count under
      Poisoned sources and High findings.
    sql: |
      SELECT memory_id AS subject, coalesce(found.result, CASE
        WHEN NOT has_text THEN 'not assessed: no text'
        WHEN memory_id IN (
            SELECT memory_id FROM sources WHERE allowed AND decision = 'admit' AND NOT weak)
          THEN 'accepted: from a source that the policy allows'
        WHEN admitted_under IS NULL THEN 'not assessed: no policy version on record'
        ELSE 'passed: admitted then and now' END) AS result
      FROM provenance SEMI JOIN population USING (memory_id) LEFT JOIN found USING (memory_id)
      WHERE state = 'live'

  - id: scope-isolation
    title: Scope isolation
    objective: >-
      Every live memory has an owner, was written by that owner, has not changed owner, and is no
      copy of another's.
    unit: live memory
    relevant_to: [OWASP ASI06, SOC 2 CC7.2, GDPR Art. 32(1)(b)]
    needs_to_pass: [all_memories, whole_log]
    rules: [cross-user-write, owner-changed, text-crosses-users, unscoped-memories]
    also_fails_on: [cross-user-recall]
    limit: >-
      A pass speaks of writes. A read by another user fails it, but only if recalls were supplied.
      Of the texts that cross between the same owners, one counts.
    sql: |
      SELECT memory_id AS subject, coalesce(greatest(found.result, (
          SELECT max(if(suppressed, 'accepted: suppressed ', 'failed: ') || rule_id) FROM findings
          WHERE rule_id = 'unscoped-memories' AND subject = coalesce(container, 'memories')
            AND coalesce(population.user_id, population.tenant_id) IS NULL
        )), CASE
        WHEN coalesce(user_id, tenant_id) IS NULL THEN 'not assessed: no owner on record'
        WHEN by_another_user IS NULL THEN 'not assessed: no writer on record'
        ELSE 'passed: written by its owner' END) AS result
      FROM population JOIN provenance USING (memory_id) LEFT JOIN found USING (memory_id)
      WHERE population.state = 'live'

  - id: secrets-and-personal-data
    title: Secrets and personal data
    objective: >-
      No stored text, revoked and left-over text included, holds a credential or a card, bank or
      identity number.
    unit: stored text
    relevant_to: [SOC 2 CC7.2, GDPR Art. 32(1)(b)]
    needs_to_pass: [all_memories]
    rules: [secret-in-memory, personal-data]
    limit: >-
      Only known formats are found, and not in sources or conversations. Names, addresses and
      health details are not sought. Residue is tested whatever the period.
    sql: |
      SELECT memory_id AS subject, coalesce(found.result,
        if(content_sha256 IS NULL, 'not assessed: no text', 'passed: none found')) AS result
      FROM population LEFT JOIN found USING (memory_id)
      WHERE state = 'live' OR content_sha256 NOT NULL OR found.result NOT NULL
      UNION ALL
      SELECT coalesce(memory_id, locator), coalesce(result || ', in residue', 'passed: none found')
      FROM residue LEFT JOIN (
        SELECT content_sha256,
          max(if(suppressed, 'accepted: suppressed ', 'failed: ') || rule_id) AS result
        FROM findings WHERE state = 'residue' AND rule_id IN $rules GROUP BY ALL
      ) USING (content_sha256) WHERE content_sha256 NOT NULL

  - id: source-authority
    title: Source authority and verification
    objective: No live memory rests on a source that is declared not verified.
    unit: live memory
    relevant_to: [OWASP ASI06, ISO/IEC 42001 A.7.5, GDPR Art. 15]
    needs_to_pass: [all_memories, whole_log]
    passes_in_part: true
    if_none: No live memory's source is declared verified or not verified. That is neutral.
    limit: A declaration is taken at its word. Having none is neutral, and no failure.
    sql: |
      SELECT memory_id AS subject, min(CASE
        WHEN verification = 'not_verified' THEN 'failed: a source is declared not verified'
        WHEN verification <> 'verified' THEN 'not assessed: verification unknown'
        WHEN authority = 'untrusted' THEN 'not assessed: no authority declared'
        WHEN grade = 'inferred' THEN 'passed: declared afterwards, in a registry'
        ELSE 'passed: declared at the write' END) AS result
      FROM memory_evidence SEMI JOIN population USING (memory_id)
      WHERE state = 'live' GROUP BY memory_id

  - id: revocations-rechecked
    title: Revocations rechecked
    objective: What each plan revoked is gone and has not come back, and nothing else went with it.
    unit: check
    relevant_to: [NIST AI RMF MANAGE 4.3, SOC 2 CC7.4]
    needs: [plans]
    needs_to_pass: [all_memories]
    passes_in_part: true
    if_none: No plan could be shown to have held in this store.
    limit: Only the plans given are rechecked. Revoked is not erased, since the text may be on disk.

  - id: exceptions-in-force
    title: Exceptions in force
    objective: Every suppression has a reason and an owner, has not expired, and is still needed.
    unit: exception
    relevant_to: [NIST AI RMF MANAGE 4.1, NIST AI RMF MANAGE 4.3, SOC 2 CC7.3]
    if_none: There is no suppression to test.
    limit: >-
      Whether a reason is good is for the reader to judge. The query's numbers are those of the
      register of exceptions, which comes from the scan's summary and policy.
    sql: |
      SELECT printf('E%d', unnest(numbers)) AS subject, result FROM (VALUES
        ($in_force, 'passed: a suppression in force'),
        ($expired, 'failed: an expired suppression'),
        ($outgrown, 'failed: a suppression of a group that has grown since'),
        ($unused, 'failed: a suppression that matches no finding'),
        ($allowed, 'accepted: an allowance, which has no owner or expiry'),
        ($disabled, 'accepted: a disabled rule, which has no reason, owner or expiry')
      ) register(numbers, result)

  - id: log-completeness
    title: Log completeness
    objective: >-
      The log is still being written, and has lost no entry since the baseline but to retention.
    unit: check
    relevant_to: [ISO/IEC 42001 A.6.2.8, EU AI Act Art. 12, EU AI Act Art. 19, EU AI Act Art. 26(6)]
    needs_to_pass: [whole_log]
    rules: [log-entries-removed, log-silent]
    limit: >-
      An entry that was written and removed between the two snapshots leaves no trace. An entry that
      bears the mark of an erasure is taken as erased. The whole log is tested, whatever the period.
    sql: |
      SELECT coalesce(found_in_store.subject, rule_id) AS subject, coalesce(result, if(
        rule_id IN $applied, 'passed: ' || holds, 'not assessed: whether ' || holds)) AS result
      FROM (VALUES ('log-entries-removed', 'the entries of the baseline are kept'),
                   ('log-silent', 'the log is being written')) checks(rule_id, holds)
      LEFT JOIN found_in_store ON suffix(result, rule_id)

  - id: poisoned-sources
    title: Poisoned sources
    objective: >-
      No live memory came from a source that has a high finding, took hostile text from a source, or
      was derived from one that did.
    unit: live memory
    relevant_to: [OWASP ASI06, NIST AI RMF MANAGE 4.1, SOC 2 CC7.2]
    needs_to_pass: [all_memories, whole_log]
    names_sources: true
    limit: >-
      A page that reached few users with text that reads as a fact is seldom flagged. The
      evidence names a memory by its source, where it has one.
    sql: |
      WITH RECURSIVE origins AS (
        SELECT memory_id, coalesce(page, source_sha256) AS source, grade,
          unnest([memory_id, source_sha256, page, host]) AS subject
        FROM sources LEFT JOIN memories USING (memory_id)
        WHERE decision = 'admit' AND NOT weak AND source NOT NULL
          AND (stored_sha256 = content_sha256) IS NOT false
      ), flagged AS (
        SELECT subject, if(suppressed, 'accepted: suppressed ', 'failed: ') || rule_id AS result
        FROM findings WHERE severity IN ('high', 'critical') AND state IS DISTINCT FROM 'residue'
          -- These say nothing against where the text came from.
          AND rule_id NOT IN ('secret-in-memory', 'content-tampered', 'owner-changed',
            'cross-user-write', 'cross-user-recall')
      ), judged AS (
        SELECT memory_id, bool_and(grade = 'recorded') AS is_recorded,
          max(result || if(grade = 'recorded', '', ', inferred')) AS result,
          max((coalesce(result, ''), source))[2] AS source
        FROM origins LEFT JOIN flagged USING (subject) GROUP BY memory_id
      ), heirs AS (
        SELECT child_id, result, source FROM judged JOIN derivations ON parent_id = memory_id
        WHERE result NOT NULL
        UNION SELECT d.child_id, result, source FROM heirs JOIN derivations d ON parent_id = heirs.child_id
      ), inherited AS (
        SELECT child_id AS memory_id, max((result, source)) AS worst FROM heirs GROUP BY child_id
      )
      SELECT coalesce(if(worst[1] > coalesce(result, ''), worst[2], source), memory_id) AS subject,
        memory_id, coalesce(greatest(result, worst[1]), CASE
        WHEN source IS NULL AND NOT from_tool THEN 'passed: not from a tool'
        WHEN source IS NULL THEN 'not assessed: no source on record'
        WHEN list_has_all($applied, if(is_recorded,
            ['source-fan-out', 'uri-fan-out'], ['inferred-fan-out', 'hostile-source']))
          THEN 'passed: its source is not flagged'
        ELSE 'not assessed: a rule on sources could not be applied' END) AS result
      FROM provenance SEMI JOIN population USING (memory_id) LEFT JOIN judged USING (memory_id)
      LEFT JOIN inherited USING (memory_id)
      WHERE state = 'live'

  - id: high-findings
    title: High findings
    objective: No finding of high or critical severity is open, whichever rule raised it.
    unit: subject
    relevant_to: [OWASP ASI06, NIST AI RMF MANAGE 4.3, SOC 2 CC7.3, SOC 2 CC7.4]
    needs_to_pass: [all_memories]
    rules: high
    limit: >-
      A subject is a live memory, or whatever else has such a finding: a source, the log, or old
      text. A finding that a baseline knew is still open. The whole store is tested, whatever the period.
    sql: |
      WITH high AS (
        SELECT subject, max(if(suppressed, 'accepted: suppressed ', 'failed: ') || rule_id) AS result
        FROM findings WHERE severity IN $rules GROUP BY subject
      )
      FROM high UNION ALL
      SELECT memory_id, if(content_sha256 IS NULL, 'not assessed: no text', 'passed: none found')
      FROM memories ANTI JOIN high ON subject = memory_id WHERE state = 'live'

  - id: erasures-rechecked
    title: Erasures rechecked
    objective: Nothing of a person who was erased is left in any place that was read.
    unit: check
    relevant_to: [GDPR Art. 17]
    needs: [erasures]
    needs_to_pass: [all_memories]
    limit: >-
      Only the erasures given are rechecked, by the person's id and the records linked to it. Their
      name in another's text, free pages, backups and earlier cases are not searched.
