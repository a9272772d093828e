"""What `trace` prints for a person."""

from pathlib import Path

from memaudit.cli.screens.next_steps import print_next_steps
from memaudit.cli.terminal import GRADE_STYLES, heading, say, styled, table
from memaudit.lineage.trace.models import Exposure, Payload, SharedTrace, Trace, Write
from memaudit.reporting.incident import advice
from memaudit.text.wording import counted, duration, some_of, when

_TEXT_SHOWN = 4000
_ROWS_SHOWN = 20


def print_trace(found: Trace, case: Path) -> None:
    print_attribution(found)
    if found.session.open_sessions:
        heading("Sessions of this user that were open at the time")
        sessions = found.session.open_sessions
        table(
            ((each.session_id, each.started_at, each.ended_at) for each in sessions),
            ["session", "started (UTC)", "ended"],
        )
    print_passages(found)
    _leads(found)
    _timeline(found.exposure)
    print_effects(found)
    if len(found.writes) > 1:
        heading("Writes")
        table(
            (
                (
                    w.written_at,
                    w.operation,
                    w.outcome,
                    w.origin,
                    w.actor_user_id,
                    _likeliest_source(w),
                    w.stored_sha256 and w.stored_sha256[:8],
                    "current text" if w.is_current else "",
                )
                for w in found.writes
            ),
            ["time (UTC)", "operation", "outcome", "origin", "actor", "source", "text hash", ""],
        )
        _declarations(found.writes)
    for title, ids in (("Derived from", found.derived_from), ("Derived from it", found.derived)):
        if ids:
            heading(title)
            say(some_of(ids), indent=2)
    if found.payload:
        _payload(found.payload, is_candidate=bool(found.source.candidates))
    elif found.source.sha256:
        heading("The bytes of the source were not kept.")
    heading("Limits")
    for limit in found.limits:
        say(limit, indent=2)
    print_next_steps(advice.trace_steps(case, found))


def print_shared_trace(found: SharedTrace, case: Path) -> None:
    say(found.conclusion, "bold")
    if found.shared_sources:
        heading("Sources shared beyond chance (inferred)")
        table(
            (
                (
                    each.name,
                    f"{each.conversations:,} of {found.conversations:,}",
                    f"{each.other_readers:,} of {found.other_conversations:,}",
                    f"{each.p_value:.1g}",
                )
                for each in found.shared_sources
            ),
            ["source", "their conversations", "others", "chance"],
        )
    heading("The memories")
    for each in found.memories[:_ROWS_SHOWN]:
        say(f"{each.memory_id}  {each.session_id or 'no known conversation'}", "dim", indent=2)
        _quoted(each.text or "(no text)")
    _more(len(found.memories) - _ROWS_SHOWN)
    heading("Limits")
    for limit in found.limits:
        say(limit, indent=2)
    print_next_steps(advice.shared_trace_steps(case, found))


def print_passages(found: Trace) -> None:
    for title, passage in (("Likeliest passage", found.passage), ("Runner-up", found.runner_up)):
        if passage:
            grade = "weak" if passage.support == "weak" else "inferred"
            heading(f"{title} ({grade}): {passage.name}")
            if passage.text:
                _quoted(passage.text)
            say(passage.reason, indent=2)


def print_effects(found: Trace) -> None:
    if shown := found.effects.listed[:_ROWS_SHOWN]:
        heading("What came of it (inferred)")
    for each in shown:
        say(f"{when(each.at)}  {each.name}, in session {each.session_id}", "dim", indent=2)
        _quoted(each.text)
    _more(found.effects.count - len(shown))


def print_attribution(found: Trace) -> None:
    memory = found.memory
    say(found.conclusion, "bold")
    say()
    facts = [
        memory.memory_id,
        memory.user_id,
        memory.kind,
        memory.state,
        found.coverage,
        when(memory.created_at) if memory.created_at else None,
    ]
    say("  ".join(filter(None, facts)), "dim", indent=2)
    _quoted(memory.text or "(no text)")
    say()
    questions = {
        "Which session?": found.session,
        "Typed or fetched?": found.origin,
        "Which tool and URL?": found.source,
        "What is declared of it?": found.declaration,
        "Which policy?": found.policy,
        "Changed since?" if found.is_rebuilt else "Changed after the gate?": found.integrity,
        "What else from there?": found.siblings,
        "Loaded later?": found.exposure,
    }
    if found.passage or found.effects.count:
        questions["What came of it?"] = found.effects
    table(
        (question, styled(each.grade, GRADE_STYLES), each.answer)
        for question, each in questions.items()
    )


def _declarations(writes: list[Write]) -> None:
    bound = [(write, binding) for write in writes for binding in write.evidence]
    if bound:
        heading("Evidence declarations of those writes")
        table(
            (
                (w.written_at, b.definition_scope, b.definition_name, b.definition_version, b.label)
                for w, b in bound[-_ROWS_SHOWN:]
            ),
            ["time (UTC)", "scope", "definition", "version", "declared"],
        )
        _more(len(bound) - _ROWS_SHOWN)


def _leads(found: Trace) -> None:
    # A lone candidate has been shown as the passage.
    candidates = (
        found.source.candidates if len(found.source.candidates) > bool(found.passage) else []
    )
    if candidates:
        heading("Candidate sources, the likeliest first (inferred)")
    for rank, each in enumerate(candidates, 1):
        facts = (each.uri or "(no address)", each.tool_name, each.sha256 and each.sha256[:16])
        table([(rank, *facts, "weak" if each.weak else "")])
        table([(each.reason,)], indent=5)
    if leads := found.siblings.leads[:_ROWS_SHOWN]:
        heading("Other memories that may have come from the first candidate (inferred)")
        table(
            ((each.written_at, each.rank, each.memory_id, each.excerpt) for each in leads),
            ["written (UTC)", "its rank there", "memory", "text"],
        )
        _more(found.siblings.lead_count - len(leads))


def _timeline(exposure: Exposure) -> None:
    if not exposure.sessions:
        return
    heading("Timeline (UTC)")
    events = [(exposure.inserted_at, "written", exposure.inserted_grade)]
    dormant = exposure.dormant_seconds
    quiet = (
        [] if dormant is None else [("", "dormant", f"{duration(dormant)} with no load on record")]
    )
    loads = [
        (each.first_at, "loaded", f"{counted(each.loads, 'time')} by {each.session_id or '?'}")
        for each in exposure.sessions[:_ROWS_SHOWN]
    ]
    table([*events, *quiet, *loads])
    _more(exposure.conversations - len(loads))


def _more(number: int) -> None:
    if number > 0:
        say(f"and {number:,} more", "dim", indent=2)


def _likeliest_source(write: Write) -> str | None:
    if not write.sources or write.sources[0].uri is None or write.sources[0].weak:
        return None
    source = write.sources[0]
    return source.uri if source.grade == "recorded" else f"{source.uri} (inferred)"


def _payload(payload: Payload, *, is_candidate: bool) -> None:
    title = "What the first candidate returned" if is_candidate else "What was fetched"
    heading(f"{title} ({counted(payload.size, 'byte')})")
    size = {True: "is as recorded", False: "DIFFERS from the record", None: "was not recorded"}
    is_sound = payload.hash_matches and payload.size_matches is not False
    say(
        f"Rechecked: its hash {size[payload.hash_matches]}; its size {size[payload.size_matches]}.",
        "green" if is_sound else "bold red",
        indent=2,
    )
    _quoted(payload.text)


def _quoted(text: str) -> None:
    """Behind a bar, so that text from the store cannot pass for memaudit's own."""
    for line in text[:_TEXT_SHOWN].rstrip("\n").split("\n"):
        say(f"│ {line}", indent=2)
    if len(text) > _TEXT_SHOWN:
        say(f"{counted(len(text) - _TEXT_SHOWN, 'more character')}: see --json", "dim", indent=2)
