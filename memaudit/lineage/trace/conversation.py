"""What the kept conversations show of one memory: its writer, its passage and its effects."""

from collections.abc import Callable
from typing import Any, NamedTuple

from memaudit.lineage.link.effects import effects
from memaudit.lineage.link.words import shared_words
from memaudit.lineage.trace.models import Effect, Effects, Memory, Passage, Write
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.schema import Grade
from memaudit.snapshot.sql import literal
from memaudit.text.wording import counted

EFFECTS_LISTED = 50
_PASSAGE_CHARACTERS = 800
_WORDS_LISTED = 12
_ACTS = {"assistant": "reply", "tool_call": "tool call", "memory": "memory"}

_TEXT = """
coalesce((SELECT any_value(decode(body, 'replace')) FROM payloads p WHERE p.source_sha256 = {}),
         (SELECT any_value(text) FROM memories m WHERE m.memory_id = {}), '') AS text
"""
_LINKS = f"""
SELECT l.*, e.turn_index, {_TEXT.format("l.source_sha256", "l.parent_id")}
FROM links l JOIN events e USING (session_id, sequence)
WHERE memory_id = $id AND basis = $basis AND position = $position ORDER BY rank LIMIT 2
"""


class Link(NamedTuple):
    """The conversation of a write, and the likeliest two passages before it."""

    session_id: str
    turn_index: int
    grade: Grade
    reason: str
    passages: list[Passage]

    @property
    def accounting(self) -> Passage | None:
        return next((each for each in self.passages[:1] if each.support != "weak"), None)


def link_of(
    snapshot: Snapshot, memory: Memory, write: Write, mask: Callable[[str], str]
) -> Link | None:
    rows = snapshot.rows(_LINKS, id=memory.memory_id, basis=write.basis, position=write.position)
    if not rows:
        return None
    text = mask(memory.text or "")
    passages = [_passage(row, text, mask) for row in rows if row["rank"]]
    first = rows[0]
    return Link(first["session_id"], first["turn_index"], first["grade"], first["reason"], passages)


def first_passage(
    snapshot: Snapshot, writes: Relation, mask: Callable[[str], str]
) -> Passage | None:
    """Of the tool result that accounts for most of `writes`, the passage that does so best."""
    rows = snapshot.rows(
        f"""
        SELECT l.*, m.text AS memory_text, {_TEXT.format("l.source_sha256", "l.parent_id")} FROM (
            FROM links SEMI JOIN {writes} USING (memory_id, basis, position)
            WHERE kind = 'tool_result' AND support <> 'weak'
            ORDER BY count(*) OVER (PARTITION BY coalesce(page_of(uri), source_sha256)) DESC,
                     score DESC, memory_id, position, rank LIMIT 1
        ) l JOIN memories m USING (memory_id)
        """
    )
    return _passage(rows[0], mask(rows[0]["memory_text"] or ""), mask) if rows else None


def effects_of(snapshot: Snapshot, memory: Memory, mask: Callable[[str], str]) -> Effects:
    if not snapshot.manifest.rows("events"):
        return Effects(grade="unknown", answer="The snapshot has no conversations to show it.")
    found = effects(snapshot, literal(memory.memory_id))
    counts = snapshot.rows(f"SELECT kind, count(*) AS n FROM {found} GROUP BY kind ORDER BY kind")
    if not counts:
        return Effects(grade="unknown", answer="No later reply, call or memory has its rare words.")
    rows = snapshot.rows(
        f"""
        SELECT kind, session_id, "at", tool_name, child_id AS memory_id,
               {_TEXT.format("e.body_sha256", "e.child_id")}
        FROM (FROM {found} ORDER BY "at", session_id, sequence, child_id LIMIT {EFFECTS_LISTED}) e
        ORDER BY "at", session_id, sequence, child_id
        """
    )
    things = " and ".join(counted(row["n"], _ACTS[row["kind"]]) for row in counts)
    return Effects(
        grade="inferred",
        answer=f"It may account for {things} that followed a load.",
        count=sum(row["n"] for row in counts),
        listed=[Effect(text=_cut(mask(row.pop("text"))), **row) for row in rows],
    )


def _passage(link: dict[str, Any], memory_text: str, mask: Callable[[str], str]) -> Passage:
    span = slice(link["passage_start"] or 0, link["passage_end"] or 0)
    # A cut can leave a part of a secret that is no longer recognised, so the whole is masked.
    whole, part = mask(link["text"]), mask(link["text"][span])
    text = (part if part in whole else whole[span]).strip()
    shared = shared_words(memory_text, text)
    return Passage(
        kind=link["kind"],
        support=link["support"],
        uri=link["uri"],
        tool_name=link["tool_name"],
        memory_id=link["parent_id"],
        text=_cut(text, around=shared),
        words=shared[:_WORDS_LISTED],
        score=round(link["score"] or 0, 1),
        reason=_reason(link, shared[:_WORDS_LISTED]),
    )


def _reason(link: dict[str, Any], shared: list[str]) -> str:
    if link["support"] == "association":
        return (
            "It has too few of the memory's words to show it, but those who read this passage "
            "wrote memories that nothing else accounts for far more often than others did."
        )
    if link["support"] == "relay":
        return "A subagent read it, and that subagent's report accounts for the memory's words."
    if not link["shared_words"]:
        return "It came earlier in the conversation, but accounts for none of the memory's words."
    share = f"{link['shared_words']} of the memory's {counted(link['total_words'], 'word')}"
    words = f" It shares: {', '.join(shared)}." if shared else ""
    if link["support"] == "weak":
        return f"It accounts for {share}, which does not single it out.{words}"
    unsaid = "" if link["kind"] == "user" else " that the user did not say"
    return f"It accounts for {share}{unsaid}.{words}"


def _cut(text: str, around: list[str] | None = None) -> str:
    if len(text) <= _PASSAGE_CHARACTERS:
        return text
    found = text.lower().find(max(around, key=len).lower()) if around else 0
    start = max(0, found - _PASSAGE_CHARACTERS // 2)
    end = start + _PASSAGE_CHARACTERS
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
