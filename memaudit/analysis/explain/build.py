"""Chooses the candidates, ranks them, and leads on to each one's source and copies."""

from collections.abc import Callable
from datetime import datetime

import polars as pl

from memaudit.analysis.explain.occasions import find_occasion
from memaudit.analysis.explain.rank import Cosines, Query, rank, weigh_terms
from memaudit.errors import MemauditError
from memaudit.lineage.current_write import histories_of
from memaudit.lineage.link.words import shared_words
from memaudit.snapshot.reader import Snapshot

MAX_CHARACTERS = 100_000
_COPIES_LISTED = 20
_WORDS_LISTED = 8
_UNWORDED = 200

_SOURCES = """
SELECT memory_id, source.uri AS source_uri, source.sha256 AS source_sha256,
       source.grade AS source_grade, coalesce(page_of(source.uri), source.sha256) AS origin
FROM (SELECT memory_id, [s FOR s IN sources IF s.weak IS NOT true][1] AS source
      FROM ({histories}) WHERE is_current)
"""
# A copy has the same text or the same source, under another user.
_LEADS = f"""
WITH found AS MATERIALIZED (
    SELECT r.*, m.state, m.user_id, m.created_at, m.content_sha256, s.* EXCLUDE (memory_id)
    FROM {{ranked}} r JOIN memories m USING (memory_id) LEFT JOIN {{sources}} s USING (memory_id)
), copies AS (
    SELECT f.memory_id, m.memory_id AS copy FROM found f JOIN memories m USING (content_sha256)
    WHERE m.user_id <> f.user_id AND m.state = 'live'
    UNION
    SELECT f.memory_id, w.memory_id FROM found f JOIN {{siblings}} w USING (origin)
    WHERE w.user_id <> f.user_id
)
SELECT memory_id, grade, reason, score, state, user_id, created_at, session_id, text, source_uri,
       source_sha256, coalesce(source_grade, 'unknown') AS source_grade,
       coalesce(copies, 0) AS copies, coalesce(copy_ids, []) AS copy_ids
FROM found LEFT JOIN (
    SELECT memory_id, count(*) AS copies, min(copy, {_COPIES_LISTED}) AS copy_ids
    FROM copies GROUP BY memory_id
) USING (memory_id) ORDER BY score DESC, memory_id
"""
_SIBLINGS = """
SELECT DISTINCT s.memory_id, m.user_id, coalesce(page, source_sha256) AS origin
FROM write_sources s JOIN memories m USING (memory_id)
WHERE coalesce(page, source_sha256) IN (SELECT origin FROM {sources}) AND decision = 'admit'
  AND NOT weak AND m.state = 'live' AND (stored_sha256 = content_sha256) IS NOT false
"""


def explain(
    snapshot: Snapshot,
    query: Query,
    user: str | None,
    at: datetime | None,
    *,
    limit: int,
    cosines: Cosines | None,
    mask: Callable[[str], str],
) -> pl.DataFrame:
    """Best first, and empty if nothing accounts for the answer. Only `reason` is masked."""
    _check(snapshot, query, user)
    occasion = (
        find_occasion(snapshot, query.answer, user, at)
        if snapshot.manifest.rows("events")
        else None
    )
    if occasion and not query.question:
        query = query._replace(question=occasion.question or "")
    if query.verdict is not None and not query.question:
        raise MemauditError("A bare yes or no fits any memory. Give the question with --question.")
    retrievable = _retrievable(user, at)
    terms, shortlist = weigh_terms(snapshot, query, retrievable)
    memories = snapshot.scan("memories").select("memory_id", "text").drop_nulls()
    ranked = None
    if occasion:
        loaded = memories.join(occasion.loaded.lazy(), on="memory_id", how="semi").collect()
        ranked = rank(loaded, terms, query, cosines).join(
            occasion.loaded, on="memory_id", maintain_order="left"
        )
    if ranked is None or ranked.is_empty():  # A record may not show every load.
        if cosines and user:
            own = snapshot.scan("memories").filter(retrievable, pl.col("text").is_not_null())
            shortlist.extend(own.select(shortlist.columns).head(_UNWORDED).collect())
        ranked = rank(shortlist.unique("memory_id"), terms, query, cosines)
        ranked = ranked.with_columns(session_id=pl.lit(None, pl.String))
    return _with_leads(snapshot, _graded(ranked.head(limit), query, mask, is_narrowed=bool(user)))


def _check(snapshot: Snapshot, query: Query, user: str | None) -> None:
    if not any(character.isalnum() for character in query.answer):
        raise MemauditError("There is nothing to explain. Give what the agent said or did.")
    if max(map(len, query)) > MAX_CHARACTERS:
        raise MemauditError(f"The text is over {MAX_CHARACTERS:,} characters. Give the bad part.")
    known = " OR ".join(
        f"EXISTS (FROM {table} WHERE user_id = $user)" for table in ("memories", "sessions")
    )
    if user is not None and not snapshot.value(f"SELECT {known}", user=user):
        raise MemauditError(f"No memory or conversation is of the user {user}. Check the id.")


def _retrievable(user: str | None, at: datetime | None) -> pl.Expr:
    """What the user could be given at that time. Without one, revoked rows count too."""
    tests = [pl.lit(True)]
    if user is not None:
        tests.append(pl.col("user_id") == user)
    if at is not None:
        tests += [pl.col("created_at") <= at, pl.col("revoked_at") > at, pl.col("expires_at") > at]
    return pl.all_horizontal(test.fill_null(True) for test in tests)


def _graded(
    ranked: pl.DataFrame, query: Query, mask: Callable[[str], str], *, is_narrowed: bool
) -> pl.DataFrame:
    reasons = []
    for text, supports, session_id in ranked["text", "supports", "session_id"].rows():
        had = f"{'The user' if is_narrowed else 'The agent'} could have retrieved it"
        had = f"Session {mask(session_id)} had loaded it" if session_id else had
        reasons.append(f"{had}, {_why(mask(text), query, supports=supports)}.")
    return ranked.select(
        "memory_id",
        "score",
        "session_id",
        "text",
        grade=pl.when(pl.col("session_id").is_null())
        .then(pl.lit("inferred"))
        .otherwise(pl.lit("recorded")),
        reason=pl.Series(reasons, dtype=pl.String),
    )


def _why(text: str, query: Query, *, supports: bool) -> str:
    if not supports:
        return "and it bears on the question, though nothing in it gives the answer"
    if query.verdict is not None:
        return f"and it bears on the question {'without' if query.verdict else 'with'} a negation"
    shared = shared_words(text, query.answer)[:_WORDS_LISTED]
    return (
        f"and it shares with the answer: {', '.join(shared)}" if shared else "and it says the like"
    )


def _with_leads(snapshot: Snapshot, rows: pl.DataFrame) -> pl.DataFrame:
    names = {"ranked": snapshot.keep(rows, "ranked")}
    histories = histories_of(f"SELECT memory_id FROM {names['ranked']}")
    names["sources"] = snapshot.keep(_SOURCES.format(histories=histories), "sources")
    names["siblings"] = snapshot.keep(_SIBLINGS.format(**names), "siblings")
    return snapshot.frame(_LEADS.format(**names))
