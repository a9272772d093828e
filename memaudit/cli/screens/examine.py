"""What `clusters` and `search` print for a person."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from memaudit.cli.terminal import message, say, table
from memaudit.lineage.declarations import DeclarationCount, describe_counts
from memaudit.text.display import defang_host, show
from memaudit.text.wording import counted, when

_EXAMPLE_SHOWN = 100
_LEAD = "Similar text is a lead, not attribution."
_NOTHING_TO_GROUP = {
    "host": "No write came from a host, and no live memory names one.",
    "text": "No two live memories have nearly the same text.",
    "meaning": "No two live memories have nearly the same meaning.",
}
_NO_SOURCES = "No write in this case names a source, so there is nothing to group. Try --by text."


def print_clusters(found: pl.DataFrame, by: str, limit: int | None) -> None:
    if found.is_empty():
        message(_NOTHING_TO_GROUP.get(by, _NO_SOURCES))
        return
    by_content = by in ("text", "meaning")
    is_declared = "evidence" in found and found["evidence"].list.len().sum() > 0
    lines: list[Sequence[object]] = []
    for row in found.iter_rows(named=True):
        days = [row[end] and f"{row[end]:%Y-%m-%d}" for end in ("first_write", "last_write")]
        counts = [row["key"][:16] if by == "source" else row["cluster_id"]]
        counts += [row["users"], row["rows"]]
        if by_content:
            lines.append((*counts, *days, show(row["example"], _EXAMPLE_SHOWN, one_line=True)))
            continue
        where = defang_host(row["key"]) if by == "host" else row["uri"]
        if row.get("relation") == "named":
            where = f"{where} (named in the text)"
        elif row["grade"] == "inferred":
            where = f"{where} (inferred)"
        evidence = [DeclarationCount(**each) for each in row["evidence"] or []]
        declared = [describe_counts(evidence)] * is_declared
        lines.append((*counts, row["rejections"], *days, where, *declared))
    header = ["sha256" if by == "source" else "id", "users", "rows"]
    if by_content:
        header += ["first", "last", "example"]
    else:
        header += ["rejected", "first", "last", "host" if by == "host" else "uri"]
        header += ["declared"] * is_declared
    table(lines, header, indent=0)
    if len(found) == limit:
        message(f"These are the widest {limit}. Ask for more with --limit.")
    if by_content:
        message(f"{_LEAD} List a cluster's rows with --members ID.")


def _place(row: dict[str, Any]) -> list[str | None]:
    if row["state"] == "conversation":
        step = f"{row['place'].replace('_', ' ')} in session {row['session_id']}"
        return [step, row["created_at"] and when(row["created_at"]), row["uri"]]
    if row["state"] == "source":
        return ["source", row["uri"]]
    if row["state"] == "live" and row.get("place"):
        return [f"live, in the field {row['place']}"]
    return [f"residue in {row['place']}" if row.get("place") else row["state"]]


def print_rows(found: pl.DataFrame, limit: int | None, nothing: str) -> None:
    """Search hits or a cluster's members. One more than `limit` says that there are more."""
    if found.is_empty():
        message(nothing)
        return
    shown = found.head(limit) if limit else found
    for row in shown.iter_rows(named=True):
        score = f"{row['score']:.2f}" if "score" in row else None
        facts = (score, row["memory_id"], *_place(row), row["user_id"], row.get("locator"))
        say("  ".join(show(fact, one_line=True) for fact in facts if fact), "bold")
        say(f"│ {show(row['excerpt'] or '(no text)', one_line=True)}", indent=2)
    if len(found) > len(shown):
        message(f"These are the first {len(shown):,}. Ask for more with --limit, or use --json.")
    elif "score" in found.columns:
        message(_LEAD)
    else:
        message(f"{counted(len(found), 'row')}.")
