"""Puts the result of each of `recheck`'s checks in words."""

from collections.abc import Iterator, Sequence

from memaudit.plans.models import LikelySource
from memaudit.plans.recheck.models import Check, Retrievable, Targets
from memaudit.plans.recheck.planned_state import Header
from memaudit.snapshot.manifest import Manifest
from memaudit.text.wording import counted


def on_targets(targets: Targets) -> Check:
    total = sum(len(ids) for _, ids in targets)
    if not total:
        return Check(name="targets", result="not assessed", says="The plan has no targets.")
    fates = ", ".join(f"{len(ids):,} {fate.replace('_', ' ')}" for fate, ids in targets if ids)
    return Check(
        name="targets",
        result="failed" if targets.still_live or targets.edited else "passed",
        says=f"{counted(total, 'target')}: {fates}.",
    )


def on_other_rows(removed: int, expected: int, *, accepted: bool) -> Check:
    if not removed:
        but = f", but for {expected:,} that the plan takes with its targets" if expected else ""
        return Check(name="other_rows", result="passed", says=f"No other row was removed{but}.")
    return Check(
        name="other_rows",
        result="accepted" if accepted else "failed",
        says=f"{counted(removed, 'other row')} removed or revoked.",
    )


def on_new_writes(writes: int, header: Header, manifest: Manifest) -> Check:
    if writes:
        says = f"{counted(writes, 'new write')} admitted from the plan's sources."
        return Check(name="new_writes", result="failed", says=says)
    if not header.watches:
        lacking = "The plan names no source"
    elif manifest.rows("events"):
        says = "No new write from the plan's sources is on record, or in the conversations."
        return Check(name="new_writes", result="passed", says=says)
    elif not manifest.supplies("writes", "sources"):
        lacking = "This case records no sources"
    elif not manifest.supplies("writes", "decision"):
        lacking = "This case records no decisions"
    else:
        says = "No new write from the plan's sources is on record."
        return Check(name="new_writes", result="passed", says=says)
    says = f"{lacking}, so new writes were not sought."
    return Check(name="new_writes", result="not assessed", says=says)


def on_weak_writes(memory_ids: Sequence[str]) -> Iterator[str]:
    if new := sorted(set(memory_ids)):
        yield (
            f"Written since the plan, after its source was read: {counted(len(new), 'memory')}, "
            f"such as {new[0]}. The source does not account for the words, so read them."
        )


def on_same_source(likely: Sequence[LikelySource], left_live: Sequence[str]) -> Iterator[Check]:
    """One target is too little to blame its source for, so that fails nothing."""
    for source in likely:
        left = set(source.left).intersection(left_live)
        if source.targets > 1 and left:
            name = source.uri or f"The tool result {source.source_sha256}"
            says = (
                f"{name} accounts for {source.targets:,} of the targets, and for "
                f"{counted(len(left), 'live memory')} that the plan missed."
            )
            yield Check(name="same_source", result="failed", says=says)
            return


def on_returned(rows: int, *, has_text: bool) -> Check:
    if rows:
        says = f"Revoked text has returned in {counted(rows, 'row')}."
        return Check(name="returned", result="failed", says=says)
    if not has_text:
        return Check(name="returned", result="not assessed", says="No target had text to seek.")
    return Check(name="returned", result="passed", says="No revoked text is back under a new id.")


def on_retrievable(found: Sequence[Retrievable], parts_missing: int, header: Header) -> Check:
    if found:
        records = counted(sum(each.records for each in found), "record")
        ways = " and ".join(dict.fromkeys(each.retrieved_by for each in found))
        says = f"{records} can still reach the agent, through {ways}."
        return Check(name="retrievable", result="failed", says=says)
    if parts_missing > 0 and header.had_retrievable:
        says = "The agent could retrieve copies, and this case lacks a part that may hold them."
        return Check(name="retrievable", result="failed", says=says)
    says = "No copy in the places searched can reach the agent."
    return Check(name="retrievable", result="passed", says=says)


def on_readable(records: int, places: int) -> Check:
    if not (records or places):
        return Check(name="readable", result="passed", says="Every record was read.")
    what = " and ".join(
        counted(n, noun) for n, noun in ((records, "record"), (places, "place")) if n
    )
    says = f"{what} could not be read, and may hold a target."
    return Check(name="readable", result="failed", says=says)


def overall(checks: Sequence[Check], copies_left: int, not_read: int, left_live: int) -> str:
    failed = [check.name for check in checks if check.result == "failed"]
    if "readable" in failed:
        return "The plan cannot be shown to have held: part of the store was unreadable."
    if failed:
        return "The plan did not hold."
    skipped = sum(check.result == "not assessed" for check in checks)
    verdict = "The plan held"
    if not_read:
        verdict += f" in what was searched, which leaves out {counted(not_read, 'place')}"
        verdict += " that an agent may load"
    if skipped:
        verdict += f", with {counted(skipped, 'check')} not assessed"
    if copies_left:
        verdict += f". The same text is in {counted(copies_left, 'live row')} that it left alone"
    if left_live:
        verdict += f". It left {counted(left_live, 'live memory')} of the same inferred origin"
    return f"{verdict}."
