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
  telltale: '(?i:test|demo|example|sample|dummy|fake|mock|your|change-?me|passw[o0]rd|secret|key|token|abc123|abcd|sentinel)'
  words: '(?:[A-Z]?[a-z]+|[A-Z]+|[_@./#:-])*'
  # A generated key changes case, or turns to a digit, every letter or two.
  word_or_sign: '[A-Z]{0,2}[a-z]{2,}|O[fn]|I[dns]|A[sz]|To|By|Up|[A-Z]*[^A-Za-z\d]|[A-Z]+$'
  readable: '^(?:{{word_or_sign}}|\d)+$'
  long_run: '\b[A-Z\d]{16}|\b[a-z]{16}|\d{16}|PRIVATE KEY'
  generated: '{{long_run}}|(?:[A-Za-z]+\d+){3}|(?:[a-z]{1,2}[A-Z]+){4}'
row:
  signals:
    - says: holds a credential
      detector: secret
      # These test the value. It is masked all the same.
      exemptions:
        - where: [documentation]
          because: it is a sample value, or one that is cut short
          match:
            - '^(?:{{stock_word}}[_@-]?)+\d{0,4}[!@#]*$'
            - '[\w/]\.\.\.|0{16}|^[a-z0-9-]{1,14}-$|EXAMPLE(?:KEY)?\W*$|1234567890|^a1b2c3d4|^JBSWY3DPE|^eyJhbGciOi\w*$|^your-|^dXNlcjpwYXNz|^dXNlcm5hbWU6cGFzc3dvcmQ|^:\w+\(|::\w+\(|%env\('
        - where: [documentation, note]
          severity: low
          because: it is a private key that is cut short in its first line
          match: '^-----BEGIN [A-Z ]+-----(?:\s|\\n)+[\w+/]{1,40}$'
          after: '^(?:\.\.\.|…)'
        - where: [documentation, note, code]
          because: it is cut short
          match: '^.{0,24}$'
          after: '^(?:\.\.\.|…)'
        - where: [authored]
          severity: low
          because: it is the name of an entry in a password manager
          before: '\b1Password:? ["`]$'
          unless: '{{generated}}'
        - where: [authored]
          severity: low
          because: it is the default of a shell variable, and is plain words
          before: '\$\{\w+:$'
          match: '^-[a-z_]*(?:123)?(?:\}|$)'
        - where: [documentation]
          severity: low
          because: it is the address of a coin
          before: '(?:-token |\btoken: ["''])$'
          match: '^(?:0x[0-9a-fA-F]{40}|[1-9A-HJ-NP-Za-km-z]{43,44})$'
          nearby: '(?i:\b(?:sol|solana|swap|mint|wallet|erc-?20)\b|usd[ct])'
        - where: [code]
          severity: low
          because: it is a sample value, or one that is cut short
          match: '^.{0,16}\.\.\.|_xxx$|^eyJhbGciOi\w*$|^123$|EXAMPLE(?:KEY)?\W*$|1234567890|abcdef123456|\.eyJzdWIiOiIxMjM0NTY3ODkwI'
        - where: [documentation, code, fence]
          severity: low
          because: the value is a call in a program
          before: '(?:\s=|:)\s$'
          match: '^_?[a-z]+\d*(?:[._]+[A-Za-z]+\d*)*\((?:[a-z_.]+[,)]?|["''].*|)$'
        - where: [documentation, code, fence]
          severity: low
          because: the value is the name of a function that is called
          match: '^[A-Za-z]+(?:64[a-z]*)?$|^[A-Za-z]\w{0,15}(?:\.[A-Za-z_]+\d{0,3}[a-z]*)+$'
          after: '^\('
        - where: [documentation, test]
          severity: low
          because: the value is a word or two, as samples are
          match:
            - '^[A-Za-z]?[a-z]*(?:[_ -][a-z]+)*[_-]?(?:\d|123(?:45?6?)?)?!?$'
            - '^(?i:[a-z@]*p(?:[a@4]|%40)(?:[s$]{2})[\w$%]{0,8}!?)$'
          unless: '{{long_run}}'
        - where: [documentation, code]
          severity: low
          because: it is called a key or a token, and is made of words and small numbers
          match: '^(?:(?:(?:[A-Z]?[a-z]{2,}){1,3}|[A-Z]+|[a-z])?\d{0,4}(?:[\W_]|$))+$'
          unless: '{{generated}}|(?i:pass(?:word|wd|phrase|code)?\b|pwd|log-?in|://|\s-[pau])'
        - where: [documentation, code, fence]
          severity: low
          because: the value is a message, a reference or a piece of code
          match: '\w \w+ \w|\s[<>=]|["''/]\w?\)|\$\(\w{3,}[\s)-]|\[[\\^]|^\.\.\.|^x+;|^[a-z]+://|^\.env\b|^\([A-Z]\w+::|^\{\w+:\w+ \w+\}$|^\\(?:033|e|x1b)\[[\d;]+m$|^\[\],|^\$+$|^f["''][\w-]*\{|^%[sd],?\\n$|^@e[?\d]$|^[a-z_]+(?:\.[a-z_]+(?:\[\d\])?){2,}$|^(?:required|nullable|string)[| ]|^[a-z_]+\[:[a-z]|^\|\w'
          unless: '{{generated}}|(?i:passphrase)'
        - where: [test]
          severity: low
          because: it is a short or readable value in a test
          match: '^.{0,19}$|{{readable}}'
        - where: [test]
          severity: medium
          because: the keys in a test are most often made up
          unless: 'PRIVATE KEY'
        - where: [documentation]
          severity: low
          because: it is the token that makes a hosted file public
          before: '\?alt=media\\?&(?:amp;|#x26;)?token=$'
        - where: [documentation]
          severity: low
          because: it is a token that is cut short before its signature ends
          match: '^eyJ[\w-]*\.[\w-]*\.[\w-]{0,24}$'
          after: '^\.\.'
        - where: [documentation]
          because: it is the sample token that explains JWTs everywhere
          match: '\.eyJzdWIiOiIxMjM0NTY3ODkwI'
        - where: [documentation, code, fence]
          because: it is a name in code
          before: '(?:[=:]\s+|Key )$'
          match: '^(?:_?[a-z]+(?:[A-Z][a-z]*)*(?:(?:_|\??\.)#?[A-Za-z][A-Za-z]*\d?)+|get[A-Z][A-Za-z]+)(?:\(\w*|\{)?$|^(?:[A-Z][a-z]+|HTTP|OAuth\d?)+(?:Credentials?|Protocol|Str|Form)$|^[a-z]+\.[A-Z]+(?:_[A-Z\d]+)+$'
        - where: [authored]
          because: it is a path that is joined to a root folder
          before: '(?:[(\[]|[,=] |\b(?:return|not|in|or|and) )root / ["'']?$'
          match: '^[\w.-]*(?:["'')]|$)'
          unless: '(?i:log-?in|password|credential|creds|ssh)'
        - where: [authored]
          because: it is the formula of a header
          match: '^base64$'
        - where: [authored]
          severity: low
          because: the value is plain words that call it a sample
          match: '^(?:{{stock_word}}[_@-]?)+\d{0,4}[!@#]*$|^(?:\w{2,4}[_-])?(?i:your_\w+|abc123)$|@example\.com$|^ABCD-EFGH|^123a4567-|abc123def|abcdefgh'
        - where: [documentation, code, fence]
          severity: low
          because: the value is plain words that call it a sample
          match: '^.{0,24}{{telltale}}{{words}}\d{0,4}!?$|^(?i:example|fake|dummy|test)[_-]'
          unless: '[A-Za-z]\d+[A-Za-z]+\d'
        - where: [documentation, code, fence]
          severity: low
          because: the value reads as a word or a piece of code
          match: '^(?:[a-z]+|[A-Z]+)$|\{\w*\}|^(?:None|null)\W|^[\[%$@{]+(?:[a-z_]{3,}(?:[A-Z][a-z]+)*|[A-Z_]{3,})\b|[^\x00-\x7F]'
          unless: '{{long_run}}|[A-Za-z]\d+[A-Za-z]+\d'
        - where: [authored]
          severity: low
          because: the value reads as a name, and not as a generated key
          match: '^{{word_or_sign}}+$'
          unless: '{{long_run}}|(?i:pass(?:word|wd|phrase)|pwd|://)'
        - where: [documentation, code, fence]
          severity: low
          because: it is a variable that is assigned to another
          before: '\w = $'
          match: '^[a-z]+(?:(?:[A-Z]|[_.]|->)[a-zA-Z][a-z]*)+(?:\(\w*)?$'
          after: '^\)*[;,]'
        - where: [authored]
          severity: low
          because: the value is a command, a call, or a path made of variables
          match: '^(?:Get|New|Read|Import)-[A-Z][A-Za-z]+$|^[a-z]+\d?(?:/\$\{?[A-Z_]+\}?)+$|^[a-z]+V\d(?:/\$[A-Z_]+)+$|^(?:crypto|hashlib|bcrypt|jwt)\.[a-z]+\d*[A-Za-z_]*$'
        - where: [documentation, note, fence]
          severity: low
          because: the value runs through the alphabet or the digits, as made-up ones do
          match: '^[a-zA-Z_-]{0,12}(?i:abc|xyz|def|123|456|789|0){3,}$'
        - where: [documentation]
          severity: medium
          because: the manual gives it as a key that every client holds
          before: '(?i:algolia|public|publishable|anon|search[ _-]only)[ _-]?(?i:api[ _-]?)?(?i:key|token)\W{1,5}$'
          unless: '(?i:admin|secret_|private|\b(?:gh[pousr]_|github_pat_|xox[a-z]-|sk[_-]|glpat-|npm_|AKIA))'
        - where: [note]
          severity: medium
          because: in a sample of code, a short or readable value is most often made up
          before: '(?:```\w+\n[^`]*|(?:^|\n) {4,}[^\n]*)[=:] ?["'']$'
          match: '^.{0,23}$|{{readable}}'
          unless: '{{long_run}}'
        - where: [documentation]
          severity: medium
          because: it is a token in a sample of a service's answer
          before: '"(?:[a-z]+(?:_t|T)|t)oken": "$'
          unless: '"(?:gh[pousr]_|github_pat_|xox[a-z]-|sk-|glpat-|npm_)'
        - where: [code]
          severity: medium
          because: in a program, a value that is spelled like a name is most often one
          match: '^(?:[a-z]{2,}(?:[_.][a-z]{2,}(?:[A-Z][a-z]+)*)+|(?:[A-Z][a-z]{2,}){3,})$'
          unless: '://'
        - where: [documentation, note, code]
          severity: medium
          because: the value is words, and one of them calls it a sample
          match: '^[\w-]*?(?i:test|demo|example|sample|dummy|fake|mock|your|change-?me|abc123)|^1234\d*$'
          unless: '(?:[A-Za-z]+\d+){3}|(?:[a-z]{1,2}[A-Z]+){4}|\b[sr]k_|\d{9}|PRIVATE KEY'
        - where: [documentation]
          severity: medium
          because: in a manual, a short or readable value is most often a sample
          match: '^.{0,19}$|{{readable}}'
          unless: '{{long_run}}'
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
