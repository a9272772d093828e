"""For rows that memaudit has no safe way to address."""

from collections.abc import Iterator, Sequence

from memaudit.plans.models import Method
from memaudit.plans.renderers.base import Job, Rendered


def render(job: Job, causes: Sequence[str] = ()) -> Iterator[Rendered]:
    yield Rendered(
        Method(
            does="Nothing by itself: no script can be written for these rows.",
            rows=job.size,
            warnings=[*causes, "Remove the ids in plan.json through the store's own interface."],
        )
    )
