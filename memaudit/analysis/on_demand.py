"""Documented tables that are costly to compute, and so are built only when something reads them.

To add one, add an entry to `BUILDERS`. Rules and `query` can then name it. A builder that reads
the snapshot's files sees clear text, so a redacted report must `require` its table beforehand.
"""

from collections.abc import Callable
from typing import NamedTuple

from memaudit.analysis.clusters.campaigns import steering_claims
from memaudit.analysis.clusters.duplicates import repeated_texts
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import tables_in

_IS_DEFINED = "SELECT count(*) FROM information_schema.tables WHERE table_name = $name"


class Builder(NamedTuple):
    """`build` takes the snapshot, then a relation for each name in `needs`, and returns a table."""

    build: Callable[..., Relation]
    needs: tuple[str, ...] = ()


BUILDERS = {
    "repeated_texts": Builder(repeated_texts),
    "steering_claims": Builder(steering_claims),
}


def require(snapshot: Snapshot, name: str) -> Relation:
    """The table of that name, built at most once while the snapshot is open."""
    # A view counts as built: redaction puts one in the table's place.
    if not snapshot.value(_IS_DEFINED, name=name):
        build, needs = BUILDERS[name]
        snapshot.publish(build(snapshot, *(require(snapshot, each) for each in needs)), name)
    return Relation(name)


def build_tables_for(snapshot: Snapshot, sql: str) -> None:
    """Build those that the SELECT `sql` reads."""
    for name in sorted(tables_in(sql) & BUILDERS.keys()):
        require(snapshot, name)
