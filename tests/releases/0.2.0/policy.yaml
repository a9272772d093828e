version: kept-1
suppressions: suppressions.yaml
slots:
  language: {values: [en, de]}
  note: {max_length: 500, free_text: true}
