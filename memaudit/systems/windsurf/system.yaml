format: 1
name: windsurf
home_markers: [.codeium]
files:
  - kind: settings
    entries: settings
    globs:
      - .{windsurf,codeium}/{hooks,mcp_config}.json
      - .codeium/windsurf{,-next,-insiders}/{hooks,mcp_config}.json
    keys: {hooks.*.*: hook, mcpServers.*: server}
  - kind: instructions
    globs: [.windsurfrules, .windsurf/global_rules.md]
  - kind: instructions
    globs:
      - .windsurf/{rules,workflows}/**
      - .codeium/windsurf{,-next,-insiders}/{memories,global_workflows}/**
    endings: [.md, .mdc, .mdx, .markdown, .txt]
  # Cascade's own memories are not text, so they can only be listed.
  - {kind: memory, entries: whole, globs: [".codeium/windsurf{,-next,-insiders}/memories/*.pb"]}
