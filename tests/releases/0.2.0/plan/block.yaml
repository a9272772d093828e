# Add this to your policy. Uncomment a host only if all of it is hostile.
block:
  sources:
    - {"sha256": "47cd9177f71072a1a28df06968f11e80a39232106ad80409743cd07a896f0d2e", "reason": "Revoked by plan 34e23cb1c7309229."}
    - {"uri": "https://status.example/", "reason": "Revoked by plan 34e23cb1c7309229."}
    # - {"host": "status.example", "reason": "Revoked by plan 34e23cb1c7309229."}
