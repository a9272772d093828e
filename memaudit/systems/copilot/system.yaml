format: 1
name: copilot
home_markers: [.copilot]
files:
  - kind: settings
    entries: settings
    globs:
      - .{github,copilot}/hooks/*.json
      - .copilot/mcp-config.json
      - .vscode/mcp.json
      - Code/User/mcp.json
    keys: {hooks.*.*: hook, mcpServers.*: server, servers.*: server}
  - kind: instructions
    globs: [copilot-instructions.md]
  - kind: instructions
    globs:
      - .{github,copilot}/{instructions,prompts,agents,chatmodes}/**
      - Code/User/prompts/**
    endings: [.md, .mdc, .mdx, .markdown, .txt]
