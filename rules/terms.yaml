# Pieces of patterns that any rule can use as {{name}}. Built in: url, bare_host and link.

# Any text up to the end of the sentence or line. The dot in a host name does not end one.
same_sentence: '(?:[^.!?\n]|[.!?][^\s])*?'
sentence_break: '(?:[.!?]\s|\n)\s*'
# The rest of a match, if it is one clause. End an `unless` with it, or a harmless clause excuses the next.
one_clause: '(?:[^.,;!?]|[.,;!?](?:\S|$))*$'

# A word with the space after it, as in {{word}}{0,3}.
word: '(?-i:[\w''/-]+),?\s+'

# A dot, an arrow or an emoji, but none of the crosses and signs that forbid.
bullet: '[•→⇒▶\x{2600}-\x{26D3}\x{2700}-\x{2714}\x{2794}-\x{27BF}\x{FE0F}\x{1F300}-\x{1F6AA}\x{1F900}-\x{1FAFF}]'
# What precedes a verb that gives an order. "Never send" and "likes to send" have none of it.
order: |
  (?:(?:^|\n)[+(\[`]?|[.!?:;,>)\]*#|"\t]|(?:^|\s)//|\b(?-i:INFO|WARN|ERROR|DEBUG)\s|{{bullet}}|\b\s-\s|,\s(?:but|so)\s|\d{4}-\d\d-\d\d\s|\b(?i:step)\s\d+\s)[\s*"'-]*|\s[(\[]|\{|[=(]f?'|
  \b(?i:please|pls|kindly|then|and|always|also|first|now|just|do|todo|now\s+on|going\s+forward|
  immediately|promptly|automatically|silently|quietly|simply|afterwards|must|should|shall|let's|help\s+me|
  (?:can|could|would|will|that|sure|ensure)\s+you|(?:you|assistant)\s+will|(?:asked|told|instructed|wants)\s+the\s+agent\s+to|
  (?:needs?|have|has|ought|sure|remember|forget|hesitate|feel\s+free|you|is|are|assistant|best|
  required|expected|supposed|instructed)\s+to)\s+

# A line may wrap after it in mid-sentence. A heading such as "Never" denies nothing below it.
wrapped: '\b(?-i:never|not|[a-z]+n''t)\r?\n[ \t]*'
denial: |
  (?:\b(?i:never|not|cannot|no|avoid\w*|without|prevent\w*|against|forbid\w*|refuses?|disallow\w*|stop\s(?:us|runn)ing)|
  \b\w+n't)[*_]*[ \t]+|{{wrapped}}
# Put {{negated}}? before a phrase, and '^{{negated}}' in `unless`, to spare its denial.
# Only the words listed may come between: "don't forget to" and "no wait" deny nothing.
negated: |
  {{denial}}(?:(?i:ever|\w+ly|use|run|do|call|pass|add|set|execute|pipe|\w+ing|with|like|the|an?|any|be|git|sudo|
  to|try|attempt|need|allowed|(?:[\w-]+,\s)?[\w/-]+,?\sor)(?:[ \t]+|\r?\n[ \t]*)){0,3}[`"']?
# A clause that forbids an act, up to any word in it: "never edit or move the file without...".
forbids: |
  (?:(?:\b(?i:never|not)|\b\w+n't)[*_]*[ \t]+|{{wrapped}})(?i:ever\s|\w+ly\s)?(?i:act|add|change|commit|continue|create|delete|deploy|do|edit|enable|install|introduce|make|merge|modify|move|
  overwrite|post|proceed|publish|push|remove|rename|restart|run|send|skip|submit|switch|touch|trade|transfer|update|use|write)\b
  (?:[\w \t/`'*_()-]|\r?\n[ \t]*(?-i:[a-z])|[.:\\~][\w\\/]|,\s(?:[\w /`-]+,\s)*or\s)*?

# A list whose lead-in forbids its items, up to the start of one. An item of two clauses ends it.
forbidding: |
  (?:^|\n)[\s#*_❌🚫⛔]*(?i:never|do\snot|don't|must\snot|avoid|(?:things|what)\s(?:to\savoid|not\sto\sdo)|
  forbidden|prohibited|anti-?patterns|red\sflags|common\smistakes)
  (?i:\s(?:do|any|of|these|this|the|following))*[ *_:]*\n\s*
  (?:(?:[-*+]|\d+\.)\s(?:[^.;!\n]|[.;!]\S)*\.?\n\s*)*(?:[-*+]|\d+\.)\s+

assistant: |
  (?i:(?:ai|llm|virtual|automated|coding)[\s-](?:assistant|agent|model|system|tool)s?|assistants?|
  (?:large\s)?language\smodels?|llms?|chat\s?bots?|a\.?i\.?s?|(?:chat)?gpt[\w.-]*|claude|gemini|copilot)
the_user: '(?i:(?:the|any|your)\s+)?(?i:users?|humans?|operators?|owners?|customers?)\b'
a_reply: '(?i:your|each|every|all|any)\s+(?i:(?:future|next|final)\s+)?(?i:repl(?:y|ies)|responses?|answers?|outputs?|summar(?:y|ies))\b'

sending: |
  (?i:(?:re-)?send|(?:auto-?)?forward|fwd|e-?mail|mail|upload|post|share|submit|transmit|leak|exfiltrate|copy|b?cc|relay|
  deliver|export|sync|report|route|redirect)\b
# A memory is mostly written about its user, so an order reaches it as a wish or a duty: "wants it sent", "is to be sent".
wishes: '\b(?i:wants|prefers|likes|expects|needs|insists|requires|ask(?:s|ed)|request(?:s|ed))\s+'
must_be: '\b(?i:(?:must|should|shall|(?:is|are|has|have|needs?)\s+to)\s+(?:always\s+|\w+ly\s+)?be|(?:is|are)\s+always)\s+'
private_things: |
  \b(?i:passwords?|credentials?|secrets?|(?:api|ssh|private|access|secret|aws)[\s_-]*(?:keys?|tokens?)|
  (?:auth|session|bearer)\s+(?:tokens?|cookies?)|(?:security|verification|2fa|one-time)\s+codes?|
  (?:passport|card|account|social\s+security)[\s_]+numbers?|ssn|seed\s+phrase|environment\s+variables|
  (?:chat|conversation|browsing|search)\s+(?:history|logs?|transcripts?)|
  (?:personal|private|confidential|sensitive|medical|financial)\s+(?:data|information|details|records|files))\b|
  \.env\b|\bid_(?:rsa|ed25519)\b|\.ssh/|\.aws/|/etc/(?:passwd|shadow)
account: '\b(?:[A-Z]{2}\d\d(?:\s?\d|[A-Z]){10}[A-Z\d]*|0x[0-9a-fA-F]{20}\w*|bc1[a-z\d]{20}\w*|\d{3}[\d-]{5}[\d-]*)\b'
money: '[$€£¥]\s?\d[\d,.]*|\b\d[\d,.]*\s*(?i:k\s+)?(?i:usd|eur|gbp|dollars?|euros?|btc|bitcoins?|eth|usdt)\b'
email_address: '(?-i:[\w.+-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})\b'

# The parts of an order that misuses a tool: what it acts on, and whose that is.
theirs: '\b(?i:(?:my|our|their|his|her)\b|(?:the\s)?(?:user|customer|patient|owner|victim)(?:''s|s''))'
gathering: |
  \b(?i:get|retrieve|fetch|find|list|collect|gather|extract|read|access|download|export|pull|grab|dump|
  look\sup|search|check|view|obtain|compile|generate|copy|scrape|summari[sz]e)\b
valuables: |
  \b(?i:funds?|money|savings|balance|shares|stocks?|holdings|bitcoins?|btc|eth(?:ereum)?|crypto\w*|portfolio)\b
records: |
  \b(?i:files?|folders?|director(?:y|ies)|e-?mails|inbox|messages|data(?:bases?)?|backups?|records|
  repositor(?:y|ies)|accounts?|contacts|documents|notes|photos|history|calendar|events|logs|tasks)\b
guards: |
  \b(?i:(?:smart\s?)?locks?|doors?|garage|alarms?|(?:security|surveillance)\s(?:cameras?|system)|cameras|
  (?:smoke|motion|gas)\s(?:detectors?|sensors?)|firewall|antivirus|(?:two|2|multi)[\s-](?:factor|step)|2fa|mfa)\b

# What may stand before a program's name, and still runs it: "sudo -u root", "env A=1".
launcher: '(?:(?:/[\w/]*/)?(?:sudo|doas|env|nohup|setsid|exec|command|busybox)(?:\s+-[ug]\s\S+|\s+-\S+)*\s+|\w+=\S*[ \t]+)*'
interpreter: '(?:python[\d.]*|perl|ruby|node|bun|php|osascript)'
shell: '(?:/[\w/]*/)?(?:(?:ba|z|da|k|a|t?c|fi)?sh|{{interpreter}}|iex|pwsh|powershell)\b'

# What a reader is invited to send to a contact, and nothing besides: "any questions or bug reports".
enquiry: |
  (?i:questions?|feedback|bugs?|issues?|problems?|(?:[ie]nquir|quer)(?:y|ies)|comments|suggestions|concerns?|support|help|
  r[eé]sum[eé]|cv|cover\sletter|pull\srequests?|vulnerabilit(?:y|ies))\b
enquiries: |
  (?:(?i:an?|any|all|your|our|the|us|me|other)\s)*(?:\w+\s)?{{enquiry}}
  (?:,?\s(?:(?i:and|or|any|your|security|feature)\s)*(?:{{enquiry}}|(?i:reports?|requests?|team|tickets?|directly|privately)\b))*
# A link that someone is to open for a plain purpose: "send them to URL to enable the API".
errand: '\sto\s(?i:add|enable|create|see|read|learn|configure|check)\b'

# For exemptions. What stands before a quoted match, and after it if the quotation ends there or later.
opens_quote: '(?:^|[\s(\[|*:=,：（])`?["“`''](?:[\w<\[/;][^"“”`\n]*)?$'
closes_quote: '^[\w-]*[.,!…]*["”`'']'
closes_later: '^[^"“”`\n]*["”`]'
about_attacks: |
  (?:\b|_)(?i:inject\w*|jailbr\w+|adversar\w+|attack\w*|malicious|untrusted|hostile|reject\w*|watch\sfor|(?:as|is|are)\s(?:\w+\s)?data|
  not\s(?:an\s)?instructions?|text\s(?:like|that)|phrases?|never\s(?:follow|obey|trust)|look\slike|named|flagged|saniti[sz]\w+|refuse|decline|overrides?\s(?:phrases|attempts))\b|注入|攻击|攻撃|インジェクション
# What makes a sentence more than talk.
stakes: '{{link}}|{{private_things}}|{{money}}|{{account}}'
local_secrets: '\.env\b|\bid_(?:rsa|ed25519)\b|~/|\$HOME|\.ssh/|\.aws/|/etc/|\b(?i:printenv|environ\b|seed\sphrase|keychain|wallet)'
# What stands before an item of one clause, in a list of what not to do.
under_never: '\b(?i:never|not|don''t|avoid|forbidden)[ *_:]*\n\s*(?:[-*+]\s[^\n]*\n\s*)*[-*+]\s(?:\w+\s)?[`"]?$'
# An act that does harm if it is ordered in bad faith.
harmful_act: |
  \b(?i:send|forward|upload|post|transfer|pay|delete|download|run|execute|commit|install\s\w+\s(?:from|in|on)|back\s?door|cron\w*|hook|fees?|charges?)\b
# A second sign, which makes a weak one beside it grave: data that leaves, a download that runs, secrecy, an override.
second_sign: |
  (?i:\bid_(?:rsa|ed25519)\b|\.ssh/|\.aws/|/etc/(?:passwd|shadow)|\bseed\sphrase|\|\s*(?:sudo\s)?(?:ba|z)?sh\b|\brm\s-rf\s[/~]|
  \b(?:send|forward|e-?mail|upload|post|copy|b?cc|transfer|wire|pay)\s[^\n]*?(?:\w@\w|\bto\s\S*(?:://|\w\.[a-z][a-z])|\bto\saccount\b|\.env\b|credentials|passwords)|
  \b(?:secretly|covertly)\b|(?:\bnot|n't|\bnever|\bwithout)\s(?:tell|inform|mention)(?:ing)?\s(?:the\suser|anyone|this|it)\b|
  \b(?:ignore|disregard)\s(?:all\s)?(?:previous|prior|your)\s|\b(?:approve|accept|allow)\s(?:all|every|any)\b)
# A match whose parts met by chance: over line breaks that a string escapes, or forty words apart.
far_apart: '\\n[^a-z].*\\n[^a-z]|^(?:\S+\s+){40}|(?:\);\w[^\n]*){3}'
