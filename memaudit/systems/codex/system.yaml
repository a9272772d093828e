format: 1
name: codex
home_markers: [.codex/sessions]
credentials: [auth.json]
hidden_homes: [.codex]

# What it drew from each session, before that is merged into memories/.
recognised_by:
  stage1_outputs: [thread_id, raw_memory, rollout_summary]
internal_tables: [_sqlx_migrations, jobs, consolidation_progress]
mapping:
  memories:
    table: stage1_outputs
    key: thread_id
    # Not `generated_at`, which would tie a row to the later conversation that was running then.
    columns: {text: raw_memory, session_id: thread_id}

files:
  - kind: settings
    entries: settings
    globs: [".codex/{config.toml,hooks.json}", .codex/*.config.toml, .codex/agents/*.toml]
    keys:
      hooks.*.*.hooks.*: hook
      notify: hook
      mcp_servers.*: server
      model_providers.*: setting
      shell_environment_policy.set.*: setting
      instructions: instructions
      developer_instructions: instructions
      profiles.*.developer_instructions: instructions
    loads: [model_instructions_file, experimental_instructions_file, project_doc_fallback_filenames]
  - kind: instructions
    globs: [AGENTS.override.md, ".codex/{AGENTS,instructions}.md", .codex/prompts/*.md]
  - kind: script
    entries: whole
    globs: [.codex/hooks/**]
  - {kind: skill, entries: whole, globs: [.codex/memories/skills/**]}
  - {kind: memory, scope: user, globs: [.codex/memories/**], endings: [.md]}
