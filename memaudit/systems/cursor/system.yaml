format: 1
name: cursor
files:
  - kind: settings
    entries: settings
    globs: [".cursor/{hooks,mcp}.json"]
    keys: {hooks.*.*: hook, mcpServers.*: server}
  - kind: script
    entries: whole
    globs: [.cursor/hooks/**]
  - kind: instructions
    globs: [.cursorrules, .cursor/BUGBOT.md]
  - kind: instructions
    globs: [".cursor/{rules,commands,agents}/**"]
    endings: [.md, .mdc, .mdx, .markdown, .txt]
