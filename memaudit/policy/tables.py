"""The SQL names through which store rules and `query` see the policy."""

import polars as pl

from memaudit.policy.row.sql import host_listed
from memaudit.policy.schema.policy import Listing, Policy
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal, literals


def expose_policy(snapshot: Snapshot, policy: Policy) -> None:
    """Create `slots`, `allowed_host()`, and `sources`, which are marked `allowed` or `blocked`."""
    slots = [(name, slot.risk, slot.free_text) for name, slot in policy.slots.items()]
    schema = {"name": pl.String, "risk": pl.String, "free_text": pl.Boolean}
    snapshot.load("slots", pl.DataFrame(slots, schema=schema, orient="row"))
    blocked = _listed(policy.block, [each.host for each in policy.block.hosts], widely=True)
    allowed = host_listed("host", (each.host for each in policy.allow.hosts), with_subdomains=False)
    snapshot.db.execute(f"CREATE OR REPLACE MACRO allowed_host(host) AS coalesce({allowed}, false)")
    snapshot.define(
        "sources",
        f"""
        SELECT *, {blocked} AS blocked,
               {_listed(policy.allow, [], widely=False)} AND NOT blocked AS allowed
        FROM write_sources
        """,
    )


def _listed(listing: Listing, more_hosts: list[str], *, widely: bool) -> str:
    entries = listing.sources
    hashes = [entry.sha256 for entry in entries if entry.sha256]
    hosts = [entry.host for entry in entries if entry.host] + more_hosts
    tests = [
        f"list_contains({literals(hashes)}, source_sha256)",
        *([host_listed("host", hosts, with_subdomains=widely)] if hosts else []),
        *(f"is_at(source_uri, page, {literal(entry.uri)})" for entry in entries if entry.uri),
    ]
    return f"coalesce({' OR '.join(tests)}, false)"
