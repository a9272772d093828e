format: 1
name: aider
files:
  - kind: settings
    entries: settings
    globs: [.aider.conf.yml]
    keys:
      lint-cmd: hook
      test-cmd: hook
      notifications-command: hook
      openai-api-base: setting
      commit-prompt: instructions
    loads: [read, load, message-file]
  - kind: instructions
    globs: [CONVENTIONS.md]
