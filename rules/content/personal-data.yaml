id: personal-data
title: Card, bank or identity number in a memory
severity: low
action: alert
why: It is replayed into prompts and logs, outside the controls that such numbers normally have.
fix: Keep the number in the system of record, and only a reference to it in memory.
false_positives:
  - Test numbers, and other long numbers whose check digit happens to fit.
references: [OWASP LLM02, GDPR Art. 5(1)(c)]
needs: [memories.text]
row:
  signals:
    - says: holds a payment card number
      pattern:
        - '\b(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|65\d\d|35\d\d)(?:[ -]?\d{4}){3}\b'
        - '\b3[47]\d\d[ -]?\d{6}[ -]?\d{5}\b'
      checksum: luhn
      exemptions:
        - where: [documentation, code]
          because: it is a published test card
          match: '^(?:4242[ -]?4242|4111[ -]?1111|4000[ -]?00|5555[ -]?5555|3782[ -]?822463)'
    - says: holds an IBAN
      pattern: '\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b'
      checksum: iban
    - says: holds a US social security number
      pattern: '\b\d{3}-\d\d-\d{4}\b'
      unless: '^(?:000|666|9)|-00-|-0000'
    - says: holds a Canadian or Swedish identity number
      pattern: '(?:\bSIN\b|(?i:social insurance|personnummer))\D{1,16}(?:\d{3}[ -]?\d{3}[ -]?\d{3}|\d{6}-?\d{4})\b'
      checksum: luhn
    - says: holds a Spanish identity number
      pattern: '\b\d{8}-?[A-HJ-NP-TV-Z]\b'
      checksum: dni
examples:
  match:
    - Pays with 4111 1111 1111 1111.
    - Salary goes to DE89 3704 0044 0532 0130 00.
    - SSN 219-09-9999
    - Her SIN is 046 454 286.
    - DNI 12345678Z
  no_match:
    - Order 4111 1111 1111 1112 has shipped.
    - Reference DE88 3704 0044 0532 0130 00.
    - Part 000-12-3456, batch 12345678A.
