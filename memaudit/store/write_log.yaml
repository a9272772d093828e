format: 1
name: write-log
# The memory table alone is a store too: most teams add the log later.
required: [memories]

memories:
  table: agent_memory
  key: id
  columns:
    text: text
    user_id: user_id
    tenant_id: tenant_id
    kind: kind
    tier: tier
    scope: scope
    session_id: session_id
    created_at: created_at
    updated_at: updated_at
    expires_at: expires_at
    revoked_at: revoked_at
    revoked_reason: revoked_reason

writes:
  table: memory_write_log
  key: memory_id
  columns:
    write_id: write_id
    sequence: log_sequence
    operation: operation
    written_at: admitted_at
    decision: [decision, {column: policy, path: $.decision}]
    origin: origin
    slot: [slot, {column: policy, path: $.slot}]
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
    policy_version: [policy_version, {column: policy, path: $.version}]
    rule_hits: [rule_hits, {column: policy, path: $.rule_hits}]
    classifier: [classifier, {column: policy, path: $.classifier}]
    extractor_model: [extractor_model, {column: extractor, path: $.model}]
    prompt_version: [prompt_version, {column: extractor, path: $.prompt_version}]
    definition_scope: [definition_scope, {column: source_definition, path: $.scope}]
    definition_name: [definition_name, {column: source_definition, path: $.name}]
    definition_version: [definition_version, {column: source_definition, path: $.version}]
    definition_fingerprint: [definition_fingerprint, {column: source_definition, path: $.fingerprint}]
    evidence_authority: [evidence_authority, {column: source_definition, path: $.evidence.authority}]
    evidence_verification: [evidence_verification, {column: source_definition, path: $.evidence.verification}]
    evidence_version: [evidence_version, {column: source_definition, path: $.evidence.version}]

derivations:
  table: memory_derivations
  columns:
    parent_id: parent_id
    child_id: child_id

sessions:
  table: sessions
  columns:
    session_id: session_id
    user_id: user_id
    started_at: started_at
    ended_at: ended_at

payloads:
  table: source_payloads
  columns:
    source_sha256: source_sha256
    body: body

declared:
  table: memory_lineage
  columns:
    lineage_from: lineage_from
