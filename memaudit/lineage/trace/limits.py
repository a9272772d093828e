"""What a trace cannot show."""

from memaudit.lineage.trace.facts import Facts


def limits(facts: Facts) -> list[str]:
    write, source, payload = facts.write, facts.source, facts.payload
    found = _limits_of_origin(facts)
    if facts.logged_for:
        found.insert(0, "The log tells of its former owner. Who moved it, and when, is not known.")
    if facts.link and facts.link.grade == "inferred":
        found.append("No record ties the write to its conversation: only the clock does.")
    if write and write.decision == "admit" and write.stored_sha256 is None:
        found.append("The write has no hash of what it stored, so a later edit would not show.")
    first = facts.admitted[0] if facts.admitted else write
    if first and first.is_update and first.basis != "git":
        found.append("The row is older than its known writes. What it held before is not known.")
    if write and sum(not each.weak for each in write.sources) > 1:
        found.append("The write has several sources. Which of them gave the text is not recorded.")
    if source and source.sha256 and payload is None:
        found.append("The bytes of the source were not kept, so they cannot be shown or rechecked.")
    if payload and not payload.hash_matches:
        found.append("The stored payload does not have the recorded hash: it is not what was read.")
    return found


def _limits_of_origin(facts: Facts) -> list[str]:
    write = facts.write
    if write is None and facts.admitted:
        return ["The known writes describe earlier text. Who changed it, and when, is not known."]
    if write is None:
        return [
            "Whether it was typed or fetched, from where, and which policy admitted it were never "
            "captured in what was supplied. Only the conversation that wrote it can show more.",
            "An open session or similar text elsewhere is a lead, not attribution.",
        ]
    if write.basis == "git":
        return [
            "A commit's author and time are claims: whoever commits can set both.",
            "A commit does not say who or what composed the text. One that moves, renames or "
            "rewords it counts as adding it.",
        ]
    if facts.source and facts.source.grade != "recorded":
        return [
            "Its source is inferred: a lead, not attribution. "
            "The text may as well have come from the user or from the model."
        ]
    if facts.source:
        return ["Shared bytes show a causal path. They do not show intent."]
    passage = facts.link.accounting if facts.link else None
    if write.origin == "user_turn" or (passage and passage.kind == "user"):
        return ["A user turn does not clear a memory: users paste and repeat what they have read."]
    if write.origin == "agent_inference" or passage:
        return ["An inference is as trustworthy as what the agent had read. Trace its parents."]
    if facts.link:
        return [
            "A model can reword or translate all that it read. Trace this memory together with "
            "others like it, to see what their conversations share."
        ]
    return ["Nothing records what was read, so nothing else can be tied to this write."]
