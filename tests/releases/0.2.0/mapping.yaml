# The migrated store. Give this file to the recorder, and to `memaudit audit --mapping`.
format: 1
timezone: UTC

memories:
  table: notes
  key: id
  columns:
    text: content
    user_id: user_id
    kind: kind
    created_at: created_at

writes:
  table: memory_write_log
  key: memory_id
  columns:
    write_id: write_id
    sequence: log_sequence
    operation: operation
    written_at: admitted_at
    decision: decision
    origin: origin
    slot: slot
    subject_user_id: subject_user_id
    actor_user_id: actor_user_id
    tenant_id: tenant_id
    session_id: session_id
    turn_index: turn_index
    source_sha256: source_sha256
    source_uri: source_uri
    source_bytes: source_bytes
    tool_name: tool_name
    tool_call_id: tool_call_id
    candidate_sha256: candidate_sha256
    stored_sha256: stored_sha256
    policy_version: policy_version
    rule_hits: rule_hits
    classifier: classifier
    extractor_model: extractor_model
    prompt_version: prompt_version
    definition_scope: definition_scope
    definition_name: definition_name
    definition_version: definition_version
    definition_fingerprint: definition_fingerprint
    evidence_authority: evidence_authority
    evidence_verification: evidence_verification
    evidence_version: evidence_version

derivations:
  table: memory_derivations
  columns:
    parent_id: parent_id
    child_id: child_id

payloads:
  table: source_payloads
  columns:
    source_sha256: source_sha256
    body: body

declared:
  table: memory_lineage
  columns:
    lineage_from: lineage_from
