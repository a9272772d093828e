"""Turns the facts about one memory into graded answers. Nothing here reads the snapshot."""

from memaudit.lineage.clusters import Cluster
from memaudit.lineage.trace import models
from memaudit.lineage.trace.facts import SESSIONS_LISTED, Facts
from memaudit.lineage.trace.models import Today, Write
from memaudit.text.wording import counted, when

_ORIGINS = {
    "user_turn": "Typed: it came from a turn of the user.",
    "tool_result": "Fetched: it came from the result of a tool.",
    "agent_inference": "Neither: the agent inferred it.",
}
_ORIGIN_OF = {"user": "user_turn", "tool_result": "tool_result", "memory": "agent_inference"}
_WHY_UNLOGGED = {
    "legacy": "no write log covered the store when it was written",
    "gap": "it was written after lineage_from, yet the log has no entry for it",
    "undated": "it has no time and no log entry",
    "attributed": "no logged write accounts for its current text",
}
_VERDICTS = {
    "admit": "would admit it: no rule that could be assessed matches it",
    "alert": "would admit it, with an alert",
    "review": "would hold it for review",
    "deny": "would deny it",
    "suppressed": "matches it, but every finding on it is suppressed",
    "not_assessed": "could not assess it",
}
_VERDICTS_WITHOUT_GATE = {
    "admit": "finds nothing in it, by the rules that could be assessed",
    "alert": "raises an alert on it",
}


def conclusion(facts: Facts) -> str:
    if facts.logged_for is None:
        return _conclusion(facts)
    return (
        f"How this memory came to its present owner is unknown: it was written for "
        f"{facts.logged_for}, and changed owner behind the log."
    )


def _conclusion(facts: Facts) -> str:
    write = facts.write
    if write is None and facts.is_rebuilt:
        return "The origin of this memory is unknown: no write in its history has today's text."
    if write is None:
        return f"The origin of this memory is unknown: {_WHY_UNLOGGED[facts.coverage]}."
    sentence = _provenance(facts, write)
    if write.decision in ("reject", "quarantine"):
        if facts.is_rebuilt:
            return f"{sentence} That write did not go through, yet the text is in the store."
        return f"{sentence} The gate's decision was {write.decision}, yet it is in the store."
    return sentence


def _provenance(facts: Facts, write: Write) -> str:
    source, cluster = facts.source, facts.source_cluster
    if write.basis == "git":
        author = f", which names {write.actor_user_id} as its author" if write.actor_user_id else ""
        return f"This text was added to its file by commit {(write.write_id or '')[:12]}{author}."
    if source is None and facts.link and write.origin is None:
        if passage := facts.link.accounting:
            return f"This memory may have come from {passage.name}."
        return "The source of this memory is unknown: nothing in its conversation accounts for it."
    link = "is recorded as coming" if facts.source_grade == "recorded" else "may have come"
    if source is None:
        origin = {
            "user_turn": "a turn of the user",
            "agent_inference": "an inference by the agent",
            "tool_result": "a tool result that was not identified",
        }.get(write.origin or "")
        if origin is None:
            return "The write of this memory was recorded, but not what it came from."
        return f"This memory {link} from {origin}."
    sentence = f"This memory {link} from {source.uri or source.tool_name or 'a tool result'}"
    page = facts.page_cluster
    if source.grade != "recorded" and page and page.rows > (cluster.rows if cluster else 1):
        return f"{sentence}; that page may be behind {_extent(page)}."
    if cluster is None or cluster.rows < 2:
        return f"{sentence}."
    return f"{sentence}; the same bytes {_are(cluster)} behind {_extent(cluster)}."


def session(facts: Facts) -> models.SessionAnswer:
    write, memory, open_sessions = facts.write, facts.memory, facts.open_sessions
    if write and (link := facts.link):
        return models.SessionAnswer(
            grade=link.grade if facts.grade == "recorded" else facts.grade,
            answer=f"Session {link.session_id}, turn {link.turn_index}, at "
            f"{when(write.written_at)}: {link.reason}.",
            session_id=link.session_id,
            turn_index=link.turn_index,
        )
    if write and write.session_id:
        turn = "" if write.turn_index is None else f", turn {write.turn_index}"
        return models.SessionAnswer(
            grade=facts.grade,
            answer=f"Session {write.session_id}{turn}, at {when(write.written_at)}.",
            session_id=write.session_id,
            turn_index=write.turn_index,
        )
    if not open_sessions or facts.admitted:
        return models.SessionAnswer(grade="unknown", answer="Not recorded for the current text.")
    only = open_sessions[0].session_id if len(open_sessions) == 1 else None
    lead = f"Possibly session {only}, the only one" if only else f"{len(open_sessions)} sessions"
    if len(open_sessions) == SESSIONS_LISTED:
        lead = f"At least {lead}"
    return models.SessionAnswer(
        grade="inferred",
        answer=f"{lead} that the user had open at {when(memory.created_at)}. The turn is unknown.",
        session_id=only,
        open_sessions=open_sessions,
    )


def origin(facts: Facts) -> models.OriginAnswer:
    if facts.write and facts.write.origin is None and facts.link:
        if (passage := facts.link.accounting) is None:
            return models.OriginAnswer(grade="unknown", answer="Its words do not show.")
        value = _ORIGIN_OF[passage.kind]
        return models.OriginAnswer(grade="inferred", answer=_ORIGINS[value], origin=value)
    if facts.write is None or facts.write.origin is None:
        return models.OriginAnswer(grade="unknown", answer="Never recorded, and not recoverable.")
    value = facts.write.origin
    whose = f" That write was for {facts.logged_for}." if facts.logged_for else ""
    return models.OriginAnswer(grade=facts.grade, answer=_ORIGINS[value] + whose, origin=value)


def source(facts: Facts) -> models.SourceAnswer:
    found, write = facts.source, facts.write
    if found is None:
        if write and write.origin in ("user_turn", "agent_inference"):
            return models.SourceAnswer(grade=facts.grade, answer="The write names no tool or URL.")
        if facts.link and (passage := facts.link.accounting):
            answer = f"None: it is accounted for by {passage.name}."
            return models.SourceAnswer(grade="inferred", answer=answer)
        if write and write.sources:
            answer = "No tool result accounts for its words. Those before it are weak candidates."
            return models.SourceAnswer(grade="unknown", answer=answer, candidates=write.sources)
        return models.SourceAnswer(grade="unknown", answer="No tool, URL or hash was recorded.")
    tool = f"Tool {found.tool_name}" if found.tool_name else "A tool (name not recorded)"
    call = f", call {found.tool_call_id}," if found.tool_call_id else ""
    reason = f" Inferred because {found.reason}." if found.reason else ""
    return models.SourceAnswer(
        grade=facts.source_grade,
        answer=f"{tool}{call} read {found.uri or 'from a place that was not recorded'}.{reason}",
        sha256=found.sha256,
        uri=found.uri,
        tool_name=found.tool_name,
        tool_call_id=found.tool_call_id,
        candidates=write.sources if write and found.grade != "recorded" else [],
    )


def policy(facts: Facts, today: Today) -> models.PolicyAnswer:
    write = facts.write
    rules = ", ".join(hit.rule_id for hit in today.hits)
    verdicts = _VERDICTS | _VERDICTS_WITHOUT_GATE if facts.is_rebuilt else _VERDICTS
    now = f"Today's policy, {today.policy_version}, {verdicts[today.verdict]}"
    now += f" ({rules})." if rules else "."
    if facts.is_rebuilt:
        return models.PolicyAnswer(
            grade="unknown", answer=f"No check at the time is on record. {now}", today=today
        )
    if write and write.decision in ("reject", "quarantine"):
        then = f"None: the decision was {write.decision}, yet it is in the store."
        return models.PolicyAnswer(grade="recorded", answer=f"{then} {now}", today=today)
    if write is None or write.decision is None or write.policy_version is None:
        then = "No policy is on record as admitting this text."
        return models.PolicyAnswer(grade="unknown", answer=f"{then} {now}", today=today)
    return models.PolicyAnswer(
        grade="recorded",
        answer=f"Admitted under {write.policy_version}. {now}",
        admitted_under=write.policy_version,
        today=today,
    )


def integrity(facts: Facts) -> models.IntegrityAnswer:
    of_text = _integrity_of_text(facts)
    if facts.logged_for is None:
        return of_text
    answer = f"Yes: its last admitted write was for {facts.logged_for}, who does not own it today."
    if of_text.edited_since or of_text.rewritten_after_gate:
        answer += f" Also, {of_text.answer.removeprefix('Yes: ')}"
    return of_text.model_copy(update={"grade": "recorded", "answer": answer, "owner_changed": True})


def _integrity_of_text(facts: Facts) -> models.IntegrityAnswer:
    if facts.is_rebuilt:
        return _integrity_by_history(facts)
    last = facts.admitted[-1] if facts.admitted else None
    if last is None or last.stored_sha256 is None or facts.memory.content_sha256 is None:
        return models.IntegrityAnswer(grade="unknown", answer="No admitted hash to compare with.")
    edited = last.stored_sha256 != facts.memory.content_sha256
    rewritten = (
        None if last.candidate_sha256 is None else last.candidate_sha256 != last.stored_sha256
    )
    changes = ["what was stored is not what the gate saw"] if rewritten else []
    changes += ["today's text is not what the last admitted write stored"] if edited else []
    if changes:
        answer = f"Yes: {', and '.join(changes)}."
    elif rewritten is None:
        answer = "Not since it was stored. Nothing records the text before that."
    else:
        answer = "No: the gate saw, the store kept and the snapshot holds the same text."
    return models.IntegrityAnswer(
        grade="recorded", answer=answer, rewritten_after_gate=rewritten, edited_since=edited
    )


def _integrity_by_history(facts: Facts) -> models.IntegrityAnswer:
    last = facts.write or (facts.admitted[-1] if facts.admitted else None)
    if last is None or last.stored_sha256 is None or facts.memory.content_sha256 is None:
        return models.IntegrityAnswer(grade="unknown", answer="No earlier text to compare with.")
    edited = last.stored_sha256 != facts.memory.content_sha256
    answer = "Yes: today's text is not" if edited else "No: today's text is"
    return models.IntegrityAnswer(
        grade="recorded", answer=f"{answer} what the last known write left.", edited_since=edited
    )


def siblings(facts: Facts) -> models.SiblingsAnswer:
    by_source, by_page = facts.source_cluster, facts.page_cluster
    if by_source is None:
        return models.SiblingsAnswer(
            grade="unknown", answer="There is no source hash to follow.", page=by_page
        )
    answer = f"These bytes {_are(by_source)} behind {_extent(by_source)}"
    if by_source.rejections:
        answer += f", and {counted(by_source.rejections, 'rejected write')}"
    if by_page and by_page.sources > 1:
        answer += f". All {by_page.sources:,} versions of the page {_are(by_page)} behind "
        answer += _extent(by_page)
    grade = facts.source_grade if by_source.grade == "recorded" else "inferred"
    return models.SiblingsAnswer(
        grade=grade,
        answer=f"{answer}.",
        source=by_source,
        page=by_page,
        leads=facts.leads,
        lead_count=facts.lead_count,
    )


def _are(cluster: Cluster) -> str:
    return "are" if cluster.grade == "recorded" else "may be"


def _extent(cluster: Cluster) -> str:
    users = f" of {counted(cluster.users, 'user')}" if cluster.users else ""
    return counted(cluster.rows, "memory") + users
