"""What `explain` prints for a person."""

from pathlib import Path
from typing import Any

import polars as pl

from memaudit.cli.screens.next_steps import print_next_steps
from memaudit.cli.terminal import GRADE_STYLES, say, styled, table
from memaudit.reporting.incident import advice
from memaudit.text.wording import counted

NOTHING = "No memory accounts for it."


def print_explanation(found: pl.DataFrame, case: Path) -> None:
    if found.is_empty():
        say(NOTHING, "bold")
        say(
            "It may have come from the model, a page or the prompt, from a memory that was since "
            "deleted, or from one in other words. Try `search`, or --similar."
        )
        return
    rows = found.to_dicts()
    if rows[0]["grade"] == "recorded":
        say("The conversation had loaded these memories. The likeliest cause is first.", "bold")
    else:
        say("No record shows what was loaded. These memories fit, the likeliest first.", "bold")
    for rank, row in enumerate(rows, 1):
        say()
        table(
            [
                (
                    rank,
                    styled(row["grade"], GRADE_STYLES),
                    row["memory_id"],
                    row["user_id"] or "",
                    row["state"],
                )
            ],
            indent=0,
        )
        say(f"│ {' '.join(row['excerpt'].split())}", indent=3)
        say(" ".join([row["reason"], *_leads(row)]), "dim", indent=3)
    print_next_steps(advice.explain_steps(case, rows[0]["memory_id"]))


def _leads(row: dict[str, Any]) -> list[str]:
    source = row["source_uri"] or row["source_sha256"]
    leads = [f"Source ({row['source_grade']}): {source}"] if source else []
    if row["copies"]:
        same = "text or source" if source else "text"
        leads.insert(0, f"Other users have {counted(row['copies'], 'memory')} of the same {same}.")
    return leads
