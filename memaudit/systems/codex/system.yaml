format: 1
name: codex
home_markers: [.codex/sessions]
credentials: [auth.json]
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
