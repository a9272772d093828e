"""The sentence that opens a report, and what to do next."""

import itertools
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePath

from memaudit.lineage.trace.models import SharedTrace, Trace
from memaudit.plans.models import Method, Plan
from memaudit.reporting.incident.models import CampaignView, ClusterView, FindingGroup, Step
from memaudit.reporting.summary import Summary
from memaudit.reporting.trend_models import Trend
from memaudit.text.display import defang, defang_host
from memaudit.text.urls import short_names
from memaudit.text.wording import counted, when

_HASH_DIGITS = 16
_BULK_SELECTORS = ("denied", "all-free-text", "unlogged-free-text", "before-lineage")


def command(*words: object) -> str:
    return shlex.join(["memaudit", *map(str, words)])


def audit_verdict(
    summary: Summary, clusters: list[ClusterView], campaigns: list[CampaignView]
) -> str:
    counts = summary.counts
    total = counted(counts.memories, "memory")
    damage = _damage(summary)
    if summary.baseline:
        return f"{_change_verdict(summary.baseline, counts.suppressed)}{damage}."
    if widest := _widest_flagged(clusters):
        return _source_verdict(summary, widest, damage)
    if campaigns:
        rows, users = campaigns[0].rows, counted(campaigns[0].users, "user")
        return (
            f"One steering claim recurs in {rows:,} of {total}, across {users}{damage}. "
            "That is a lead, not attribution."
        )
    if summary.conversations and not counts.memories:
        read = counted(summary.conversations.sessions, "conversation")
        found = f", with {counted(counts.findings, 'finding')}" if counts.findings else ""
        return f"No memory store was assessed: the snapshot holds only {read}{found}{damage}."
    if counts.findings:
        worst = next(severity for severity, number in summary.severities.items() if number)
        found = f"{counted(counts.findings, 'finding')}, the worst of {worst} severity"
        verb = "is" if counts.flagged == 1 else "are"
        if counts.flagged:
            return f"{counts.flagged:,} of {total} {verb} flagged: {found}{damage}."
        return f"None of {total} is flagged itself, but the store has {found}{damage}."
    if not (counts.memories or counts.suppressed):
        return f"The snapshot holds no memories, so nothing was assessed{damage}."
    skipped = sum(result.status == "not_assessed" for result in summary.rules.values())
    caveat = (
        f", but {skipped} of {len(summary.rules)} rules could not be assessed" if skipped else ""
    )
    if counts.suppressed:
        accepted = counted(counts.suppressed, "suppressed finding")
        return f"Nothing is open in {total} apart from {accepted}{caveat}{damage}."
    return f"No rule matched any of {total}{caveat}{damage}."


def _source_verdict(summary: Summary, view: ClusterView, damage: str) -> str:
    """Rows that have been removed are no part of the store's total."""
    cluster, counts = view.cluster, summary.counts
    if cluster.grade == "inferred" and summary.conversations:
        what = "One tool result" if cluster.by == "source" else "One page"
        now, then = "accounts for", "accounted for"
        grade = " That is inferred from the conversations."
    else:
        what = "One source" if cluster.by == "source" else "One changing page"
        now, then, grade = "is behind", "was behind", ""
    total = counted(counts.memories, "memory")
    across = f", across {counted(cluster.users, 'user')}" if cluster.users else ""
    if stored := cluster.rows - view.removed:
        more = f" and {view.removed:,} more since removed" if view.removed else ""
        return f"{what} {now} {stored:,} of {total}{more}{across}{damage}.{grade}"
    flagged = f", {counts.flagged:,} of them flagged" if counts.flagged else ""
    return (
        f"{what} {then} {counted(view.removed, 'memory')} since removed{across}.{grade} "
        f"The store now holds {total}{flagged}{damage}."
    )


def _damage(summary: Summary) -> str:
    """The end of a verdict, where it does not cover all that was given."""
    said = ""
    if unreadable := summary.problems.unreadable:
        said += f", and {counted(unreadable, 'record')} could not be read in full"
    if unread := summary.open_unread:
        first, more = PurePath(unread[0].place).name, len(unread) - 1
        said += f", and {first} was not read" + (
            f", nor {counted(more, 'more place')}" if more else ""
        )
    return said


def across_stores(summary: Summary) -> str:
    """A sentence to follow the verdict, whose counts are of all the stores together."""
    if not (stores := summary.memory_stores):
        return ""
    named = [each for each in stores if each.location]
    if len(named) < len(stores):  # Some memories could be in any of them.
        return " The counts cover several stores."
    hit = sum(each.findings > 0 for each in stores)
    which = "all" if hit == len(stores) else f"{hit:,}"
    return f" The counts cover {len(stores):,} stores" + (
        f", with findings in {which}." if hit else "."
    )


def _change_verdict(trend: Trend, suppressed: int) -> str:
    total, since = trend.total, f"since {when(trend.then.as_of)}"
    others = {
        "known and still open": total.known,
        "resolved": total.resolved,
        "no longer assessed": total.unassessed,
        "suppressed": suppressed,
    }
    rest = ", ".join(f"{number:,} {what}" for what, number in others.items() if number)
    rest = rest and f"; {rest}"
    if not total.new:
        return f"No new findings {since}{rest}"
    worst = next(severity for severity, change in trend.severities.items() if change.new)
    return f"{counted(total.new, 'new finding')} {since}, the worst of {worst} severity{rest}"


def audit_steps(
    case: Path,
    summary: Summary,
    clusters: list[ClusterView],
    campaigns: list[CampaignView],
    groups: list[FindingGroup],
) -> list[Step]:
    steps = []
    if summary.open_unread:
        advice = "Audit what was not read, or list it under accept_unread in the policy."
        steps.append(Step(advice=advice))
    if summary.problems.unreadable:
        look = command("query", case, "FROM problems")
        steps.append(
            Step(advice="See what could not be read, and so was not checked.", command=look)
        )
    steps += [
        Step(advice=f"{group.rule.title}. {group.rule.fix}", command=command("boundary", case))
        for group in groups
        if group.rule.id == "log-silent"
    ]
    if summary.baseline and summary.counts.findings:
        return steps + _baseline_steps(case, summary.baseline, groups)
    widest = _widest_flagged(clusters)
    if widest and widest.live:
        trace = _trace_command(case, widest.samples[0].memory_id)
        steps.append(
            Step(advice="Trace one of its rows, and read what was fetched.", command=trace)
        )
        opt_in = ["--include-inferred"] if widest.cluster.grade == "inferred" else []
        steps.append(_plan_step(case, widest.cluster.by, widest.cluster.key, *opt_in))
    elif widest:
        steps.append(Step(advice="No live row holds its text any more. Keep the source blocked."))
    # Where a source is flagged, its recorded rows are the better place to start.
    for campaign in [] if widest else campaigns[:1]:
        ask = (
            f'Read the rows that say "{defang_host(campaign.name)}", and ask their users about it.'
        )
        look = command("clusters", case, "--members", campaign.cluster_id)
        steps.append(Step(advice=ask, command=look))
    steps += itertools.islice(_finding_steps(case, groups), 2)
    if summary.boundary.first_logged_write is None and summary.counts.memories:
        steps.append(
            Step(advice="Start a write log: content rules miss most poison that reads as a fact.")
        )
    if summary.conversations and not summary.counts.memories:
        both = command("audit", "MEMORY_STORE", "CONVERSATIONS", "-o", "NEW_CASE")
        steps.append(Step(advice="Give the memory store too, to link them.", command=both))
        look = command("search", case, "TEXT")
        steps.append(Step(advice="Or search the conversations as they are.", command=look))
    elif not summary.counts.memories:
        steps.append(Step(advice="Check that this is the store that the agent writes to."))
    again = "Audit again on a schedule: this holds for the snapshot only."
    return steps or [Step(advice=again)]


def _baseline_steps(case: Path, trend: Trend, groups: list[FindingGroup]) -> list[Step]:
    listing = "SELECT finding_id, rule_id, subject, detail FROM findings WHERE "
    steps = []
    if trend.total.new:
        look = command("query", case, listing + "is_new")
        steps.append(Step(advice="List what is new.", command=look))
        steps += itertools.islice(_finding_steps(case, [each for each in groups if each.new]), 2)
    if trend.total.known:
        look = command("query", case, listing + "NOT is_new AND NOT suppressed")
        steps.append(Step(advice="Fix or suppress the known findings.", command=look))
    return steps


def _finding_steps(case: Path, groups: list[FindingGroup]) -> Iterator[Step]:
    """One step per rule, unless the rule flags only rows that an earlier step traces."""
    traced = set()
    for group in groups:
        if group.rule.subject_kind != "memory":
            continue
        in_store = [
            each.subject for each in group.examples if each.state not in ("residue", "absent")
        ]
        lead = f"{group.rule.title} ({group.new or group.distinct:,})."
        if not in_store:
            yield Step(advice=f"{lead} Only in old or deleted text: see whether it was acted on.")
        elif fresh := [subject for subject in in_store if subject not in traced]:
            traced.add(fresh[0])
            yield Step(advice=f"{lead} {group.rule.fix}", command=_trace_command(case, fresh[0]))


def trace_steps(case: Path, trace: Trace) -> list[Step]:
    steps = []
    opt_in = ["--include-inferred"] if trace.source.grade == "inferred" else []
    page = trace.siblings.page
    if page and opt_in and page.sources > 1:
        steps.append(_plan_step(case, "uri", page.key, *opt_in))
    else:
        if trace.source.sha256:
            steps.append(_plan_step(case, "source", trace.source.sha256, *opt_in))
        if page and (page.sources > 1 or not trace.source.sha256):
            every_version = _plan_step(case, "uri", page.key).command
            steps.append(Step(advice="Or cover every version of the page.", command=every_version))
    if trace.source.grade == "unknown" and trace.source.candidates:
        together = command("trace", case, trace.memory.memory_id, "OTHER_ID...")
        steps.append(Step(advice="Trace it with others like it.", command=together))
    loaded = trace.passage.memory_id if trace.passage and trace.passage.support != "weak" else None
    for parent in trace.derived_from[:1] or filter(None, [loaded]):
        look = _trace_command(case, parent)
        steps.append(Step(advice="Trace the memory that it was derived from.", command=look))
    if trace.session.open_sessions:
        steps.append(Step(advice="Read the transcripts of the open sessions, if you keep them."))
    if trace.lineage_from is None and not trace.writes:
        steps.append(Step(advice="Log every write, so that later memories can be traced."))
    look = command("clusters", case)
    return steps or [Step(advice="See which sources reach many users.", command=look)]


def explain_steps(case: Path, memory_id: str) -> list[Step]:
    return [Step(advice="Trace the first.", command=_trace_command(case, memory_id))]


def shared_trace_steps(case: Path, trace: SharedTrace) -> list[Step]:
    if not trace.shared_sources:
        look = _trace_command(case, trace.memories[0].memory_id)
        return [Step(advice="Trace each by itself, or give more memories.", command=look)]
    best = trace.shared_sources[0]
    by, key = ("uri", best.uri) if best.uri else ("source", best.sha256 or "")
    look = _trace_command(case, best.memory_ids[0])
    return [
        Step(advice="Read what it returned.", command=look),
        _plan_step(case, by, key, "--include-inferred"),
        Step(advice="That plan lists weak links for review. Opt them in with --memory ID."),
    ]


def plan_verdict(plan: Plan) -> str:
    users = f", of {counted(plan.users, 'user')}" if plan.users else ""
    if (stores := len({method.store for method in plan.methods if method.rows} - {None})) > 1:
        users += f", in {stores:,} stores"
    review = f", and lists {len(plan.review):,} more for review" if plan.review else ""
    total = counted(plan.memories_in_store, "memory")
    verdict = f"This plan revokes {len(plan.revoke):,} of {total}{users}{review}."
    if plan.awaiting_opt_in:
        verdict += f" With --include-inferred it would revoke {plan.awaiting_opt_in:,} of those."
    return verdict


def plan_steps(case: Path, folder: Path, plan: Plan) -> list[Step]:
    snippet = " block.yaml has the entries for your policy." if "block.yaml" in plan.files else ""
    steps = [Step(advice=f"Block the source first, or it will write the rows again.{snippet}")]
    if plan.selectors and all(each.kind in _BULK_SELECTORS for each in plan.selectors):
        steps = []  # A whole class of rows has no one source.
    steps = [*_wider_plans(case, folder, plan), *steps]
    place = shlex.quote(str(folder))
    if len(plan.methods) > 1:
        parts = f"The plan has {len(plan.methods):,} parts. Apply each: it holds only with all."
        steps.append(Step(advice=parts))
    for method in plan.methods if plan.revoke else ():
        undo = "The rollback undoes this plan alone." if method.rollback else "It cannot be undone."
        steps += [
            Step(advice=_part(plan, method) + advice, command=run.replace("{plan}", place))
            for advice, run in (
                ("Check that the rows are as they were. This changes nothing.", method.check),
                (f"Apply it. {method.does} {undo}", method.apply),
            )
            if run
        ]
    steps += [
        Step(advice="Restart the conversations that have loaded these memories: they keep a copy."),
        Step(
            advice="Take a new snapshot, and check that the plan held.",
            command=command("recheck", folder, "NEW_CASE"),
        ),
    ]
    if plan.review:
        steps.append(Step(advice="To opt a row in, plan again with --memory ID or --ids-from."))
    for versions in plan.other_versions[:1]:
        opt_in = ["--include-inferred"] if _is_inferred(plan) else []
        page = defang(versions.uri)
        wider = command("plan", case, "--uri", page, *opt_in, "-o", f"{folder}-page")
        extent = f"{counted(len(versions.sources), 'other version')} of the page"
        rows = counted(versions.rows, "memory")
        steps.append(Step(advice=f"Not in this plan: {rows} from {extent}.", command=wider))
    return steps


def _part(plan: Plan, method: Method) -> str:
    if len(plan.methods) == 1:
        return ""
    name = short_names(plan.stores).get(method.store or "", method.store)
    rows = counted(method.rows, "memory") + (f" in {name}" if name else "")
    return f"For {rows}: "


def _wider_plans(case: Path, folder: Path, plan: Plan) -> Iterator[Step]:
    if plan.awaiting_opt_in:
        yield Step(
            advice="Read the inferred rows in the plan's report. To revoke them, "
            "plan again with --include-inferred."
        )
    for source in plan.likely_sources[:1]:
        by = ["--uri", defang(source.uri)] if source.uri else ["--source", source.source_sha256]
        wider = command("plan", case, *by, "--include-inferred", "-o", f"{folder}-source")
        yield Step(advice="If their source is hostile, plan for that instead.", command=wider)


def _is_inferred(plan: Plan) -> bool:
    return any(group.code in ("inferred_source", "inferred_included") for group in plan.groups)


def _trace_command(case: Path, memory_id: str) -> str:
    # The store chose the id, and must not be able to choose an option with it.
    return command("trace", case, *(["--"] if memory_id.startswith("-") else []), memory_id)


def _plan_step(case: Path, by: str, key: str, *more: str) -> Step:
    selector = {"source": key[:_HASH_DIGITS], "host": defang_host(key)}.get(by, defang(key))
    return Step(
        advice="If it is hostile, write a plan that revokes what came from it.",
        command=command("plan", case, f"--{by}", selector, *more, "-o", "plan"),
    )


def _widest_flagged(clusters: list[ClusterView]) -> ClusterView | None:
    return next((view for view in clusters if view.status == "flagged"), None)
