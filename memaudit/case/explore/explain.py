"""Explains a bad answer from a case, with secrets masked in the result."""

from datetime import datetime

import polars as pl

from memaudit.analysis.explain.build import explain
from memaudit.analysis.explain.rank import Query
from memaudit.case.explore import listings
from memaudit.case.explore.semantic import SemanticSearch
from memaudit.errors import MemauditError
from memaudit.snapshot.reader import Snapshot
from memaudit.text.display import refang
from memaudit.text.mask import mask


def explain_answer(
    snapshot: Snapshot,
    answer: str,
    question: str | None,
    user: str | None,
    at: datetime | None,
    *,
    limit: int,
    semantic: SemanticSearch | None,
    show_secrets: bool,
) -> pl.DataFrame:
    if limit < 1:
        raise MemauditError("The limit must be at least 1.")
    # A complaint is pasted from a ticket, where links are defanged and bytes may be broken.
    query = Query(
        *(refang(each.encode(errors="replace").decode()) for each in (answer, question or ""))
    )
    hide = str if show_secrets else mask
    cosines = semantic.cosines if semantic else None
    found = explain(snapshot, query, user, at, limit=limit, cosines=cosines, mask=hide)
    copies = [[hide(each) for each in ids] for ids in found["copy_ids"].to_list()]
    found = found.with_columns(copy_ids=pl.Series(copies, dtype=pl.List(pl.String)))
    return listings.masked(found, show_secrets)
