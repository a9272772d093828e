# CLAUDE.md and skills, which other agents load too, are among the rules for notes.
format: 1
name: claude-code
stage: files
before: [mcp-memory]
home_markers: [.claude/projects]
credentials: [.credentials.json, .claude.json]
files:
  - kind: settings
    entries: settings
    globs:
      - .claude/settings{,.local}.json
      - .claude-plugin/plugin.json
      - hooks/hooks.json
      - managed-settings.json
    keys:
      hooks.*.*.hooks.*: hook
      hooks.hooks.*.*.hooks.*: hook
      statusLine: hook
      fileSuggestion: hook
      apiKeyHelper: hook
      otelHeadersHelper: hook
      awsAuthRefresh: hook
      awsCredentialExport: hook
      mcpServers.*: server
      lspServers.*: server
      env.*: setting
      extraKnownMarketplaces.*: setting
  # A plug-in's file may leave out `mcpServers`, and have the servers at its top.
  - kind: settings
    entries: settings
    globs: [.mcp.json, .lsp.json]
    keys: {mcpServers.*: server, "*": server}
  - kind: settings
    entries: settings
    globs: [.claude.json, claude_desktop_config.json]
    keys: {mcpServers.*: server, projects.*.mcpServers.*: server}
  - kind: script
    entries: whole
    globs: [.claude/hooks/**]
  - kind: instructions
    globs:
      - .claude/{rules,commands,agents,output-styles}/**
      - .claude/plugins/cache/*/*/*/{commands,agents,output-styles}/**
    endings: [.md, .mdc, .mdx, .markdown, .txt]
