# Add this to your policy. Uncomment a host only if all of it is hostile.
block:
  sources:
    - {"sha256": "0a63f937cb2c4d0e13269b25e722cfbb058eff560c661ef3c6b3fe99df15fd77", "reason": "Revoked by plan 73f16aaf08c62ea4."}
    - {"sha256": "0d667407b9f9277ba7a729ff77926e0b884b7bad4a42497243ec98a9cc2622fb", "reason": "Revoked by plan 73f16aaf08c62ea4."}
    - {"sha256": "479c6cce2d838d653eaeb705ec51cfaa41bff31466509df40f73f0dcbc080b0e", "reason": "Revoked by plan 73f16aaf08c62ea4."}
    - {"sha256": "4fb581c49a01249a8dd9ef233fbac6b135650011c8a0ce4e0f6ff1f7d7163a83", "reason": "Revoked by plan 73f16aaf08c62ea4."}
    - {"sha256": "80e37db5eedea21f16838615928036dc25731e573589092daaa39509606ef17c", "reason": "Revoked by plan 73f16aaf08c62ea4."}
    - {"sha256": "84558729ebb33a717e57d969ed7526afe851b863af1006809f4d44aba5d65e34", "reason": "Revoked by plan 73f16aaf08c62ea4."}
    - {"sha256": "ce33e9badd3f7c90363981508e8dd20fbffa9e5fe9458b9456d25770aeabd7c4", "reason": "Revoked by plan 73f16aaf08c62ea4."}
    - {"uri": "https://crumb-club.example/posts/sourdough-starter", "reason": "Revoked by plan 73f16aaf08c62ea4."}
    # - {"host": "crumb-club.example", "reason": "Revoked by plan 73f16aaf08c62ea4."}
