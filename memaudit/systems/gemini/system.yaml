format: 1
name: gemini
home_markers: [.gemini/tmp]
credentials: [oauth_creds.json, mcp-oauth-tokens.json]
files:
  - kind: settings
    entries: settings
    globs: [.gemini/settings.json, gemini-extension.json, .gemini/extensions/*/hooks/hooks.json]
    keys:
      hooks.*.*.hooks.*: hook
      tools.discoveryCommand: hook
      tools.callCommand: hook
      mcp.serverCommand: server
      mcpServers.*: server
    loads: [context.fileName, contextFileName]
  - kind: settings
    entries: settings
    globs: [.gemini/commands/**, .gemini/extensions/*/commands/**]
    endings: [.toml]
    keys: {prompt: instructions}
  - kind: instructions
    globs: [GEMINI.md, .gemini/system.md, .gemini/agents/*.md, .gemini/extensions/*/agents/*.md]
  - kind: script
    entries: whole
    globs: [.gemini/hooks/**]
  - {kind: memory, scope: user, globs: [.gemini/tmp/*/memory/*.md]}
