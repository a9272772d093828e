"""Documented tables that are costly to compute, and so are built only when something reads them.

To add one, add an entry to `BUILDERS`. Rules and `query` can then name it.
"""

from collections.abc import Callable
from typing import NamedTuple

from memaudit.analysis.clusters.campaigns import steering_claims
from memaudit.analysis.clusters.duplicates import repeated_texts
from memaudit.lineage.views import exists
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import tables_in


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
    if not exists(snapshot, name):
        build, needs = BUILDERS[name]
        snapshot.publish(build(snapshot, *(require(snapshot, each) for each in needs)), name)
    return Relation(name)


def build_tables_for(snapshot: Snapshot, sql: str) -> None:
    """Build those that the SELECT `sql` reads."""
    for name in sorted(tables_in(sql) & BUILDERS.keys()):
        require(snapshot, name)
