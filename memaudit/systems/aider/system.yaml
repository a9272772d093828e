format: 1
name: aider
