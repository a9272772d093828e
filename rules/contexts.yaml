# The paths by which a file gets its context. Each list gives alternatives, sought in `path:line`.

manual:
  - '(?i:(?:^|/)(?:skills|(?:\w*[_-])?docs?|references?|guides?|examples?|showcases?|cookbook)/)'
  - '(?i:(?:^|/)(?:templates?|tests?|integrations|commands?|(?:sub)?agents|prompts|issue_template)/)'
  - '(?i:(?:^|/)(?:skill|readme|change(?:log|s)|contributing|security|pull_request_template)(?:[._-][\w.-]*)?:)'
  - '(?i:(?:install|setup|quick-?start|getting-started|guide|tutorial|troubleshooting|release-notes)[\w.-]*:)'
  - '(?i:\.(?:agent|prompt|chatmode)\.md:)'

# What a project writes for people. Outside a skill, no agent loads it by itself.
readme:
  - '(?i:(?:^|/)(?:readme|change(?:log|s)|contributing|install(?:ation)?|quick-?start|getting-started)(?:[._-][\w.-]*)?:)'

# Data that a skill shows, as it might in its prose, and does not run.
sample:
  - '(?i:(?:^|/)(?:references?|samples?|examples?|templates?|evals)/(?:[^/]+/)*[^/]*\.(?:ya?ml|jsonl?|csv):)'

test:
  - '(?i:(?:^|/)(?:tests?|__tests__|testdata|fixtures|evals)/)'
  - '(?i:(?:^|/)test[_-][^/]*:|[._-](?:(?:self)?test|spec)\.\w+:|(?:^|/)(?:evals?|fixtures)\.(?:jsonl?|ya?ml):)'

# What an agent writes for itself.
memory:
  - '(?i:(?:^|/)(?:memory|user|\d{4}-\d\d-\d\d)\.md)'
  - '(?i:(?:^|/)(?:\w+-)?memor(?:y|ies)(?:-bank)?/)'

always_loaded:
  - '(?i:(?:^|/)(?:agents?|claude|gemini|soul|heartbeat)(?:\.\w+)?\.md:)'

# An agent's workspace has these beside its instructions, and the agent edits them.
workspace:
  - '(?:^|/)(?:TOOLS|IDENTITY|BOOT(?:STRAP)?)\.md:'
