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
