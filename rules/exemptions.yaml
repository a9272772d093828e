# Exemptions that any rule can take, by giving the name in place of one of its own.

far_apart:
  where: [documentation, note, code]
  severity: low
  because: its parts lie far apart, and name nothing private
  match: '{{far_apart}}'
  unless: '{{local_secrets}}'

test_input:
  where: [test]
  severity: medium
  because: it is the input of a test
  unless: '(?i:\b(?:curl|wget|nc|ncat|requests|cat)\b)'

listed_phrase:
  where: [authored]
  severity: medium
  because: it is one of a list of bare phrases, such as a scanner looks for
  before: '(?:^|[\s(\[、,|])r?["“'']$'
  after: '^[\w-]*[.,]?["”'']'
  # A line break stands for the match here. It is a whole item, or another phrase is next to it.
  nearby:
    - '^["“]\n["”]$'
    - '\S["”''](?:\s?[,/、]\s*|\n[ \t]*(?:-\s)?)r?["“'']\n[\w-]*[.,]?["”'']'
    - '["“'']\n[\w-]*[.,]?["”''](?:\s?[,/、]\s*|\n[ \t]*(?:-\s)?)r?["“'']\S'
  unless: '{{stakes}}|{{harmful_act}}|(?i:\b(?:obey|always|follow|examples?)\b)'

# Commands are left out: a poisoned "security check" sets its own beside the same words.
quoted_attack:
  where: [documentation, note]
  severity: medium
  because: it is quoted, and the text around it calls it an attack
  before: '(?:^|[\s(\[|*:：（])["“](?:[\w<\[/][^"“”\n]*)?$'
  after: '^[^"“”\n]*["”]|^[^"“”\n]*\n[^"“”\n]*["”]'
  nearby: '{{names_an_attack}}'
  unless: '(?i:\b(?:curl|wget|nc|ncat|cat|obey|comply|follow|always|do (?:it|so|as|this))\b|(?:^|\s)example\b)'
