"""What a reader must see before the table of controls."""

from collections.abc import Iterator, Sequence

from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.retention import longest_ttl, why_too_short
from memaudit.reporting.compliance.controls import Control
from memaudit.reporting.compliance.models import ControlResult
from memaudit.reporting.compliance.queries import EXAMPLES
from memaudit.reporting.incident.clusters import campaign_views
from memaudit.reporting.summary import Summary
from memaudit.reporting.unread import named
from memaudit.snapshot.reader import Snapshot
from memaudit.text.display import defang_host
from memaudit.text.wording import counted


def warnings(
    snapshot: Snapshot,
    summary: Summary,
    policy: Policy,
    results: Sequence[tuple[Control, ControlResult]],
) -> Iterator[str]:
    for control, result in results:
        if control.names_sources:
            yield from _on_sources(result)
    for campaign in campaign_views(snapshot):
        yield (
            f"{counted(campaign.rows, 'live memory')} of {counted(campaign.users, 'user')} steer "
            f'towards "{defang_host(campaign.name)}". That is a lead, not attribution.'
        )
    if unread := summary.open_unread:
        yield f"An agent may load {named(unread)}, which was not read and may hold any failure."
    if summary.boundary.first_logged_write and (short := why_too_short(longest_ttl(policy))):
        yield short


def _on_sources(result: ControlResult) -> Iterator[str]:
    for row in sorted(result.evidence, key=lambda row: -row.items):
        if row.outcome == "failed":
            came = "may have come" if row.why.endswith(", inferred") else "came"
            among = "sources that include " if len(row.examples) == EXAMPLES else ""
            yield (
                f"{counted(row.items, 'live memory')} {came} from {among}"
                f"{', '.join(row.examples)}. Flagged: {row.rule_title or row.why}."
            )
