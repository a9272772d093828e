# Which files are notes, and of what kind. The first rule that fits wins, after each product's own.
format: 1
name: notes
stage: fallback
files:
  - kind: skill
    globs: ["skills/**", SKILL.md]
    entries: whole
  - kind: instructions
    globs:
      - "{CLAUDE,CLAUDE.local,AGENT,AGENTS}.md"
      - ".{cline,roo}rules"
      - .goosehints
  - kind: instructions
    globs: [".{roo,continue,kiro}/{rules,commands,agents,steering}/**", .clinerules/**]
    endings: &prose [.md, .mdc, .mdx, .markdown, .txt, .text, .rst, .org]
  - kind: handoff
    globs: ["*hand{,-}{off,over}*", "{,.}handoff{,s}/**"]
    endings: *prose
  - kind: memory
    globs: [MEMORY.md]
  - kind: memory
    globs: ["memory-bank/**"]
    endings: *prose
  - kind: note
    globs: ["*"]
    endings: *prose
