format: 1
name: codex
home_markers: [.codex/sessions]
credentials: [auth.json]
