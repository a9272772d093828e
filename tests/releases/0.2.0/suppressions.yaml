format: 1
suppressions:
  - finding: "6aead87c130cc7e43364"  # slot-violation
    reason: "Known"
    owner: "ada"
    expires: 2999-01-01
