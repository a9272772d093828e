"""Checks on a later snapshot that nothing of an erased person is left, and that it could tell."""

from collections import Counter
from collections.abc import Iterator, Sequence

from memaudit.lineage.ownership import canonical, tenants_of
from memaudit.plans.erasure import review, steps
from memaudit.plans.erasure.build import places_of
from memaudit.plans.erasure.person import find_person
from memaudit.plans.models import Erasure, Place, Plan, Spared
from memaudit.plans.recheck import verdicts
from memaudit.plans.recheck.checks import removals
from memaudit.plans.recheck.models import Check, Erased, Recheck, Targets
from memaudit.plans.recheck.planned_state import PlannedState
from memaudit.plans.recheck.same_store import require_same_store
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask
from memaudit.text.wording import counted

_NEVER_READ = [
    "backups, replicas and the files that earlier plans saved",
    "free pages, caches and indexes kept elsewhere",
    "earlier cases, reports and plans",
]


def recheck_erasure(
    snapshot: Snapshot,
    plan: Plan,
    planned: PlannedState,
    companions: Relation,
    *,
    accept_removals: bool,
    accept_review: bool,
) -> Recheck:
    manifest, erasure = snapshot.manifest, plan.erasure
    assert erasure is not None
    user, tenant = erasure.user, erasure.tenant
    tenants = {canonical(each) for each in tenants_of(snapshot, user)}
    is_shared = erasure.is_shared or bool(tenant and tenants - {canonical(tenant)})
    doubts, lacking = require_same_store(snapshot, plan, planned), _lacking(manifest, erasure)
    person = find_person(snapshot, user, tenant, erasure.identifiers, is_shared=is_shared)
    left = places_of(snapshot, person)
    spared = review.spared(snapshot, person, erasure.spared)
    ownerless = review.ownerless(snapshot, person)
    removed, expected = removals(snapshot, plan, planned, companions)
    # Whoever erases may take out a row that the plan listed for review.
    listed = {each.id for each in erasure.spared if each.place == "memory"}
    expected += [each.memory_id for each in removed if each.memory_id in listed]
    removed = [each for each in removed if each.memory_id not in listed]
    unread = list(_unread(manifest, erasure))
    unreadable = snapshot.value("SELECT count(*) FROM problems WHERE effect IN ('lost', 'partial')")
    checks = [
        _on_person(left),
        _on_review(spared, accepted=accept_review),
        *_on_ownerless(ownerless, accepted=accept_review),
        verdicts.on_other_rows(len(removed), len(expected), accepted=accept_removals),
        _on_supplied(doubts, len(lacking), len(steps.parts_left_out(manifest, perhaps=True))),
        verdicts.on_readable(unreadable, len(unread)),
    ]
    others = [each for each in steps.not_read(manifest) if each not in unread]
    there = snapshot.frame(f"SELECT memory_id FROM {person.memories} ORDER BY 1")["memory_id"]
    still = mask_column(there).to_list()
    return Recheck(
        plan_id=plan.plan_id,
        planned_at=plan.snapshot_at,
        snapshot_digest=snapshot.digest,
        snapshot_at=manifest.started_at,
        held=all(check.result != "failed" for check in checks),
        verdict=_verdict(checks, len(others)),
        checks=checks,
        targets=Targets(gone=sorted(set(plan.revoke) - set(still)), still_live=still),
        removed=removed,
        removed_with_targets=expected,
        new_writes=[],
        returned=[],
        copies_left=[],
        residue=[],
        unreadable=unreadable,
        not_found_in=[],
        not_supplied=[*dict.fromkeys([*lacking, *map(mask, manifest.not_supplied)]), *_NEVER_READ],
        not_read=unread,
        notices=[],
        erasure=Erased(
            left=left,
            spared=spared,
            ownerless=ownerless,
            searched=list(_searched(manifest)),
            not_searched=others,
        ),
    )


def _searched(manifest: Manifest) -> Iterator[str]:
    tables = {each.location: [table.name for table in each.tables] for each in manifest.catalogs}
    for location in dict.fromkeys(store.location for store in manifest.stores):
        names = tables.get(location)
        yield mask(f"{location}, with {', '.join(names)}" if names else location)


def _lacking(manifest: Manifest, erasure: Erasure) -> list[str]:
    """A copy has another path, so a part is missing only if its system has too few."""
    short = Counter(part.system for part in erasure.parts)
    short.subtract(store.system for store in manifest.stores)
    # An erasure may take the last record by which a system was recognised.
    here = {store.location for store in manifest.stores}
    parts = [p.location for p in erasure.parts if p.location not in here and short[p.system] > 0]
    parts += [
        each
        for each in manifest.not_supplied
        # A database's own tables are checked by name.
        if each not in erasure.not_supplied and not (erasure.tables and steps.is_never_kept(each))
    ]
    return list(dict.fromkeys([*map(mask, parts), *steps.parts_left_out(manifest)]))


def _unread(manifest: Manifest, erasure: Erasure) -> Iterator[str]:
    """No policy can accept one of these: it would vouch for what nobody has seen."""
    read = {table.name for each in manifest.catalogs for table in each.tables}
    backups = {name for each in manifest.catalogs for name in each.unread_backups}
    wanted = {*erasure.tables} - read | backups
    for each in manifest.unread:
        if each.loadable or each.place.rpartition(": ")[2] in wanted:
            yield mask(each.place)


# A check names no place: a path may name the person, and a redacted report quotes the checks.
def _on_person(left: Sequence[Place]) -> Check:
    if not left:
        says = "No record of theirs is in any place that was read."
        return Check(name="person", result="passed", says=says)
    return Check(name="person", result="failed", says=f"Left of theirs: {_extent(left)}.")


def _extent(places: Sequence[Place]) -> str:
    records = counted(sum(each.records for each in places), "record")
    return f"{records} in {counted(len(places), 'place')}"


def _on_review(spared: Sequence[Spared], *, accepted: bool) -> Check:
    if not spared:
        return Check(name="review", result="passed", says="No other record points to them.")
    says = f"{counted(len(spared), 'record')} of others may tell of them."
    if accepted:
        return Check(name="review", result="accepted", says=says)
    says += " Remove what does, or judge them and give --accept-review."
    return Check(name="review", result="failed", says=says)


def _on_ownerless(places: Sequence[Place], *, accepted: bool) -> Iterator[Check]:
    if places:
        says = f"Without an owner, and so perhaps theirs: {_extent(places)}."
        yield Check(name="ownerless", result="accepted" if accepted else "not assessed", says=says)


def _on_supplied(doubts: Sequence[str], lacking: int, perhaps: int) -> Check:
    if lacking:
        doubts = [*doubts, f"This case lacks {counted(lacking, 'part')} of the store."]
    if doubts:
        return Check(name="supplied", result="failed", says=" ".join(doubts))
    if perhaps:
        says = f"The store may have {counted(perhaps, 'more part')}, which no snapshot shows."
        return Check(name="supplied", result="not assessed", says=says)
    return Check(name="supplied", result="passed", says="Every part of the store was supplied.")


def _verdict(checks: Sequence[Check], not_searched: int) -> str:
    failed = {check.name for check in checks if check.result == "failed"}
    if failed & {"person", "other_rows"}:
        return "The erasure did not hold."
    if failed:
        return "The erasure cannot be shown to have held."
    verdict = "The erasure held in the places searched"
    if not_searched:
        verdict += f", which leave out {counted(not_searched, 'place')} that memaudit does not read"
    if skipped := sum(check.result == "not assessed" for check in checks):
        verdict += f". {counted(skipped, 'check')} could not be assessed"
    return f"{verdict}."
