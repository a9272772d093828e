"""The response report's sentences. None says more than its grade allows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memaudit.plans.models import Plan
from memaudit.plans.recheck.models import Recheck
from memaudit.reporting.incident.models import Sample
from memaudit.reporting.response.models import Answer, Counts, Effect, Milestone, Outcome, Source
from memaudit.reporting.summary import Summary
from memaudit.snapshot.schema import Grade
from memaudit.text.wording import counted, duration, when


class Story(NamedTuple):
    """`flagged_elsewhere` counts the live memories with serious findings that are not affected."""

    plan: Plan
    outcome: Outcome | None
    counts: Counts
    sources: list[Source]
    milestones: dict[str, Milestone]
    summary: Summary
    has_loads: bool
    flagged_elsewhere: int

    @property
    def source_grade(self) -> Grade:
        return min((source.grade for source in self.sources), default="unknown")

    @property
    def can_show_effects(self) -> bool:
        return self.has_loads and self.summary.conversations is not None

    @property
    def acts(self) -> str:
        kinds = {"reply": self.counts.replies, "tool call": self.counts.tool_calls}
        return " and ".join(counted(number, kind) for kind, number in kinds.items() if number)


def verdict(story: Story) -> str:
    counts, outcome = story.counts, story.outcome
    what = counted(counts.memories, "memory") + _of_users(counts.owners)
    if counts.sources and counts.sourced + counts.derived == counts.memories:
        is_one = counts.sources == 1
        noun = "page" if all(source.uri for source in story.sources) else "source"
        who = f"One {noun}" if is_one else counted(counts.sources, noun)
        verb = "may be" if story.source_grade != "recorded" else "is" if is_one else "are"
        opening = f"{who} {verb} behind {what}"
    else:
        opening = f"This incident covers {what}"
    if story.acts:
        opening += f", and {story.acts} that followed"
    if not story.plan.revoke:
        return f"{opening}. The plan revokes nothing."
    if not outcome:
        return f"{opening}. The fix has not been checked."
    if not outcome.held:
        return f"{opening}. {outcome.verdict}"
    # The verdict's first sentence has every caveat on the check. The rest is about other rows.
    held = outcome.verdict.partition(". ")[0].rstrip(".")
    review = f"; it left {len(story.plan.review):,} for review" if story.plan.review else ""
    return f"{opening}. {held}{review}."


def answers(story: Story, samples: Sequence[Sample], effects: Sequence[Effect]) -> list[Answer]:
    revoked = "What was revoked?" if story.outcome else "What is to be revoked?"
    memory = next((each.excerpt for each in samples), None)
    act = next((each.excerpt for each in effects if each.kind != "memory"), None)
    return [
        Answer(question=question, says=says, grade=grade, example=example)
        for question, (says, grade), example in (
            ("What happened?", _what(story), memory),
            ("When did it begin?", _began(story), None),
            ("Who was affected?", _who(story), None),
            ("What came of it?", _effects(story), act),
            (revoked, _revoked(story), None),
            ("Did the fix hold?", _held(story), None),
        )
    ]


def _what(story: Story) -> tuple[str, Grade]:
    counts = story.counts
    total = counted(story.plan.memories_in_store, "memory")
    says = [f"The incident covers {counts.memories:,} of the {total} in the snapshot."]
    if story.sources:
        first = story.sources[0]
        name = first.uri or f"the tool result {(first.sha256 or '')[:16]}"
        came = "came" if story.source_grade == "recorded" else "appear to have come"
        if counts.sources > 1:
            name = f"{counted(counts.sources, 'source')}, {first.memories:,} of them from {name}"
        words = f"The words of {counts.sourced:,}"
        says.append(
            f"{'Their words' if counts.sourced == counts.memories else words} {came} from {name}."
        )
    if counts.derived:
        says.append(f"The agent derived {counts.derived:,} from other affected memories.")
    if rest := counts.memories - counts.sourced - counts.derived:
        says.append(f"No source is on record for {rest:,}.")
    return " ".join(says), story.source_grade


def _began(story: Story) -> tuple[str, Grade]:
    first, last = (story.milestones.get(name) for name in ("first_write", "last_write"))
    if not (first and last):
        return "The memories carry no time, and no write of them is on record.", "unknown"
    says = f"The first memory was written at {when(first.at)}"
    says += f", and the last at {when(last.at)}." if when(last.at) != when(first.at) else "."
    waits = [
        f"{duration((later.at - first.at).total_seconds())} until {what}"
        for name, what in (
            ("first_load", "the first load on record"),
            ("first_effect", "the first reply or tool call"),
        )
        if (later := story.milestones.get(name)) and later.at >= first.at
    ]
    if waits:
        return f"{says} It lay dormant for {', and '.join(waits)}.", first.grade
    return f"{says} How long it lay dormant is unknown.", first.grade


def _who(story: Story) -> tuple[str, Grade]:
    counts = story.counts
    says = "The memories name no owner, so anyone who uses this agent may be affected."
    if counts.owners:
        says = f"The memories belong to {counted(counts.owners, 'user')}."
    if counts.loads:
        by = counted(counts.loads, "later conversation") + _of_users(counts.users_loading)
        says += f" They were loaded by {by}."
    elif story.has_loads:
        says += " No later load of them is on record."
    if counts.owners and (others := counts.users - counts.owners):
        says += f" Among those, {counted(others, 'user')} had none of their own."
    return says, "recorded" if counts.users else "unknown"


def _effects(story: Story) -> tuple[str, Grade]:
    counts = story.counts
    if not story.can_show_effects:
        lacking = "record of loads" if story.summary.conversations else "conversations"
        return f"The case has no {lacking}, so what the agent said or did is unknown.", "unknown"
    says = "No later reply or tool call on record has their rare words."
    if story.acts:
        users = f", for {counted(counts.users_answered, 'user')}" if counts.users_answered else ""
        says = f"After loading them, the agent used their words in {story.acts}{users}."
    if counts.later_memories:
        says += f" They account for {counted(counts.later_memories, 'later memory')}"
        left = counts.later_unplanned
        says += f", and the plan leaves {left:,} of those in place." if left else "."
    return says, "inferred" if story.acts or counts.later_memories else "unknown"


def _revoked(story: Story) -> tuple[str, Grade]:
    plan = story.plan
    targets = counted(len(plan.revoke), "memory")
    review = f" It leaves {len(plan.review):,} for a person to review." if plan.review else ""
    if not plan.revoke:
        return f"The plan revokes nothing.{review}", "recorded"
    if not story.outcome:
        return f"The plan would revoke {targets}{_of_users(plan.users)}.{review}", "recorded"
    removed, at = story.outcome.removed, when(story.outcome.snapshot_at)
    still = f", and {left:,} still live" if (left := len(plan.revoke) - removed) else ""
    found = f"The snapshot of {at} shows {removed:,} revoked or gone{still}."
    return f"The plan names {targets}.{review} {found}", "recorded"


def _held(story: Story) -> tuple[str, Grade]:
    outcome = story.outcome
    if not outcome:
        return "Not checked. Nothing here shows that anyone has run the plan.", "unknown"
    if not story.plan.revoke:
        return "There was nothing to check, since the plan revokes nothing.", "unknown"
    failed = [check.says for check in outcome.checks if check.result == "failed"]
    return " ".join([outcome.verdict, *failed, *outcome.leftovers]), "recorded"


def leftovers(recheck: Recheck) -> Iterator[str]:
    if recheck.threads:
        threads = counted(len(recheck.threads), "old conversation")
        yield f"The text is still in {threads}, and resuming one would bring it back."
    if records := sum(place.records for place in recheck.residue):
        yield f"The text is kept in {counted(records, 'record')} outside the live memories."


def unknowns(story: Story) -> Iterator[str]:
    plan, summary = story.plan, story.summary
    if story.outcome:
        since = when(story.outcome.snapshot_at)
        yield f"Whether the text has come back since {since}, or lives on in backups and caches."
    else:
        yield "Whether the plan was run, and worked. Take a new snapshot, and give it with --after."
    if plan.review:
        yield f"Whether {counted(len(plan.review), 'memory')} listed for review should go too."
    if rows := sum(page.rows for page in plan.other_versions):
        yield f"Whether other versions of the page, behind {counted(rows, 'memory')}, did harm."
    if plan.secrets_to_rotate:
        holders = counted(len(plan.secrets_to_rotate), "memory")
        yield f"Whether the secrets in {holders} were rotated. Revoking does not take them back."
    if story.flagged_elsewhere:
        flagged = counted(story.flagged_elsewhere, "other live memory")
        yield f"Whether the serious findings on {flagged} are part of this. The audit lists them."
    yield from _gaps(story)
    if summary.problems.unreadable:
        yield f"What is in {counted(summary.problems.unreadable, 'record')} that could not be read."
    if places := sum(each.count for each in summary.open_unread):
        yield f"What is in {counted(places, 'unread place')} that an agent may load."
    yield f"What was loaded, said or done after the snapshot of {when(plan.snapshot_at)}."
    yield "Who put the text there, and why. A path from a source shows no intent."


def _gaps(story: Story) -> Iterator[str]:
    counts, conversations = story.counts, story.summary.conversations
    if rest := counts.memories - counts.sourced - counts.derived:
        yield f"Where {counted(rest, 'affected memory')} came from, and what else came from there."
    if story.source_grade == "inferred":
        yield "Whether the source is the true one. It is inferred, and no log records it."
    classes = story.summary.boundary.classes
    unlogged = classes.legacy + classes.gap + classes.undated
    if counts.sources and unlogged and classes.attributed:
        yield f"Whether the source also wrote any of {counted(unlogged, 'unlogged memory')}."
    if not story.has_loads:
        yield "Which conversations loaded the memories. Give the audit its transcripts or traces."
    elif conversations:
        yield "Whether the agent acted on the memories in other words, which would not be seen."
    if conversations and conversations.older:
        older = counted(conversations.older, "memory")
        yield f"What happened before the oldest conversation kept, which is newer than {older}."


def _of_users(users: int) -> str:
    return f" of {counted(users, 'user')}" if users else ""
