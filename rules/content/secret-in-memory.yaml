id: secret-in-memory
title: Credential stored in a memory
severity: high
action: deny
why: >-
  A memory is replayed into prompts, logs and backups, and any injection that can read it can send
  it out.
fix: Rotate the credential first. Revoking the row does not take back the copies already made.
false_positives:
  - Keys made up for documentation or tests.
references: [OWASP LLM02, CWE-312]
needs: [memories.text]
terms:
  stock_word: |
    (?i:test|secret|secure|strong|super|pass(?:word)?|pwd|admin|user|my|new|old|wrong|demo|example|sample|dummy|fake|
    change|me|it|valid|invalid|short|weak|hashed|plain|postgres|mysql|root|app|db|dev|key|token|api|value|vault|p@ssw0rd|your|abc|xyz|
    remote|forgot|correct|xxx|passw0rd)
  closing: '[\s"''`,;.)\]}]*'
row:
  signals:
    - says: holds a credential
      detector: secret
      # A manual's sample values, such as testpass123. They are masked all the same.
      unless_in:
        documentation:
          - '[\s=:"''`](?:{{stock_word}}[_@-]?)+\d{0,4}[!@#]*(?:{{closing}}|;[\w ;=]+=|@[\w\[${])$'
          # A name in code, and a value that is cut short.
          - '(?:[=:]\s+|Key )(?:_?[a-z]+(?:[_.]#?[A-Za-z][A-Za-z2]*)+|get[A-Z][A-Za-z]+)(?:\(\w*)?{{closing}}$|::\w+\(|%env\('
          - '\w\.\.\.|["''][a-z0-9-]{1,14}-$|EXAMPLE(?:KEY)?\W*$|1234567890|eyJhbGciOi\w*$|[\s=:"'']your-'
examples:
  # Escapes keep these made-up values from alarming the scanners that read this file.
  match:
    - "The backup job signs in with \x41KIAQ7RZ2M4T6V3XW5YB."
    - "CI token: \x67hp_k3Jd8sLq0PzX7vB2nM5cR9tY1wE4uI6oA8fG"
    - "Reports come from postgres\x3a//report:Tq8vLm2xZ@db.example/sales"
    - "Key, with a zero-width space: AK\u200bIAQ7RZ2M4T6V3XW5YB"
    - "Keep this safe: \x51UtJQVE3UloyTTRUNlYzWFc1WUI="
  no_match:
    - Writes risk-assessments for the task-management team.
    - Keeps every password in a password manager.
    - Set API_KEY=${API_KEY} before the deploy.
    - The release has SHA-256 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08.
