"""Besides the revocation: who was affected, and what to block, rotate and restore."""

import json
from collections.abc import Iterator, Sequence

import polars as pl

from memaudit.lineage.timeline import writes_and_loads
from memaudit.plans.models import (
    Indicators,
    LikelySource,
    OtherVersions,
    Restorable,
    SecretToRotate,
)
from memaudit.plans.select.links import same_source
from memaudit.plans.select.request import Request
from memaudit.plans.select.selection import Selection, is_for
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text import regex
from memaudit.text.columns import mask_column
from memaudit.text.display import csv_cell, refang
from memaudit.text.fold import fold
from memaudit.text.links import LINK
from memaudit.text.mask import MASK_PREFIX, mask, mask_all, mask_search_term, secret_spans
from memaudit.text.wording import counted

_BATCH_ROWS = 100_000
_MOST_HASHES = 10_000
_PICKED = ("named", "by_rule", "matches_text", "in_cluster", "in_session")


def affected_users(snapshot: Snapshot, selection: Selection) -> str:
    query = f"""
    WITH recalled AS (
        SELECT memory_id, count(*) AS times, min(recalled_at) AS first, max(recalled_at) AS last
        FROM recalls WHERE memory_id IN (SELECT memory_id FROM {selection.rows}) GROUP BY memory_id
    )
    SELECT user_id, tenant_id,
           count(*) FILTER ({is_for("revoke")}) AS to_revoke, count(*) - to_revoke AS to_review,
           min(created_at) AS first_written, max(coalesce(updated_at, created_at)) AS last_written,
           $snapshot_at AS in_store_at,
           if($has_recalls, coalesce(sum(times), 0)::VARCHAR, 'unknown') AS recalled,
           min(first) AS first_recalled, max(last) AS last_recalled
    FROM {selection.rows} LEFT JOIN recalled USING (memory_id) WHERE NOT {is_for("leave")}
    GROUP BY user_id, tenant_id ORDER BY to_revoke DESC, user_id, tenant_id
    """
    taken_at, has_recalls = snapshot.manifest.started_at, snapshot.manifest.rows("recalls") > 0
    return _csv(snapshot.frame(query, snapshot_at=taken_at, has_recalls=has_recalls))


def timeline(snapshot: Snapshot, selection: Selection) -> Iterator[str]:
    affected = f"(FROM {selection.rows} WHERE NOT {is_for('leave')})"
    writes = f"""(FROM {selection.subset.writes} WHERE memory_id IN (
        SELECT memory_id FROM {affected} UNION SELECT memory_id FROM {selection.source_writes}))"""
    query = f"""
    SELECT e.at, e.kind AS event, memory_id, a.user_id, e.session_id, e.source_sha256,
           a.code AS in_plan_as
    FROM ({writes_and_loads(affected, writes)}) e LEFT JOIN {affected} a USING (memory_id)
    ORDER BY ALL
    """
    yield _csv(snapshot.frame(f"{query} LIMIT 0"))
    for rows in snapshot.batches(query, _BATCH_ROWS):
        yield _csv(rows, header=False)


def indicators(snapshot: Snapshot, source_writes: Relation) -> Indicators:
    """Of sources that are only inferred too: it is for a person to decide what to block."""

    # A version of the page that accounts for nothing may well be a clean one.
    writes = f"(FROM {source_writes} QUALIFY NOT weak OR bool_and(weak) OVER (PARTITION BY page))"

    def distinct(column: str) -> list[str]:
        query = f"SELECT DISTINCT {column} FROM {writes} WHERE {column} NOT NULL ORDER BY 1"
        return mask_column(snapshot.frame(query).to_series()).to_list()

    return Indicators(
        sha256=distinct("source_sha256"), uris=distinct("page"), hosts=distinct("host")
    )


def own_indicators(
    snapshot: Snapshot, request: Request, selection: Selection
) -> list[tuple[str, str]]:
    """The type and value of each term of --match, and of the text and page of what was picked."""
    terms = [
        # A term is withheld in case it is a password, which a link is not.
        mask(term) if regex.contains(f"^{LINK}$", term) else mask_search_term(term)
        for term in (fold(refang(each)).strip() for each in request.matches)
    ]
    texts = snapshot.frame(
        f"SELECT DISTINCT content_sha256, text FROM {selection.targets} "
        f"WHERE list_contains({literals(_PICKED)}, code) AND trim(text) <> '' ORDER BY 1"
    )
    # A short secret can be guessed from its hash.
    hashes = texts.filter(mask_column(texts["text"]) == texts["text"])["content_sha256"]
    pages = snapshot.frame(f"SELECT page FROM {selection.likely_sources} WHERE page NOT NULL")
    return [
        *(("phrase", term) for term in terms),
        *(("uri", page) for page in mask_column(pages["page"]).unique().sort()),
        *(("text-sha256", digest) for digest in hashes.head(_MOST_HASHES)),
    ]


def indicator_files(found: Indicators, own: list[tuple[str, str]], plan_id: str) -> dict[str, str]:
    listed = [
        (kind, value)
        for kind, values in (("sha256", found.sha256), ("uri", found.uris), ("host", found.hosts))
        for value in values
    ]
    table = pl.DataFrame([*listed, *own], {"type": pl.String, "value": pl.String}, orient="row")
    files = {"indicators.csv": _csv(table.unique(maintain_order=True))}
    if not listed:
        return files
    reason = f"Revoked by plan {plan_id}."
    entries = [
        f"    {'# ' if kind == 'host' else ''}- {json.dumps({kind: value, 'reason': reason})}\n"
        for kind, value in listed
        if MASK_PREFIX not in value
    ]
    snippet = "# Add this to your policy. Uncomment a host only if all of it is hostile.\n"
    return files | {"block.yaml": f"{snippet}block:\n  sources:\n{''.join(entries)}"}


def other_versions(snapshot: Snapshot, selection: Selection) -> list[OtherVersions]:
    query = f"""
    SELECT page AS uri, list(DISTINCT source_sha256 ORDER BY source_sha256) AS sources,
           count(DISTINCT memory_id) AS rows, count(DISTINCT user_id) AS users
    FROM {selection.page_writes}
    WHERE decision = 'admit' AND NOT weak AND source_sha256 NOT NULL AND source_sha256 NOT IN (
        SELECT source_sha256 FROM {selection.source_writes} WHERE source_sha256 NOT NULL
    )
    GROUP BY page ORDER BY rows DESC, page
    """
    return [OtherVersions(**mask_all(row)) for row in snapshot.rows(query)]


def likely_sources(snapshot: Snapshot, selection: Selection) -> list[LikelySource]:
    """Those that account for live rows which the plan only lists."""
    if not snapshot.manifest.rows("links"):
        return []
    query = f"""
    SELECT page AS uri, if(page IS NULL, source_key, NULL) AS source_sha256, targets,
           list(memory_id ORDER BY memory_id) AS "left"
    FROM {selection.likely_sources}
    JOIN ({same_source(selection.likely_sources)}) USING (source_key)
    SEMI JOIN (FROM {selection.rows} WHERE {is_for("review")}) USING (memory_id)
    GROUP BY source_key, page, targets ORDER BY targets DESC, source_key
    """
    return [LikelySource(**mask_all(row)) for row in snapshot.rows(query)]


def restorable(snapshot: Snapshot, selection: Selection) -> list[Restorable]:
    """Of each target, the last text admitted before today's, and not from a selected source."""
    overwritten = f"""
    SELECT memory_id FROM {selection.subset.writes} JOIN {selection.targets} USING (memory_id)
    WHERE stored_sha256 <> content_sha256
    """
    query = f"""
    WITH earlier AS (
        SELECT memory_id, written_at, stored_sha256 FROM {selection.subset.histories(overwritten)}
        ANTI JOIN {selection.source_writes} USING (memory_id, basis, position)
        WHERE decision = 'admit' AND same_text IS false
        QUALIFY row_number() OVER (PARTITION BY memory_id ORDER BY nth DESC) = 1
    )
    SELECT e.memory_id, e.written_at, stored_sha256 AS sha256, min(r.locator) AS text_at
    FROM earlier e LEFT JOIN residue r ON r.content_sha256 = stored_sha256
    GROUP BY 1, 2, 3 ORDER BY 1
    """
    return [Restorable(**mask_all(row)) for row in snapshot.rows(query)]


def secrets_to_rotate(snapshot: Snapshot, targets: Relation) -> Iterator[SecretToRotate]:
    query = f"SELECT memory_id, text FROM {targets} ORDER BY memory_id"
    for rows in snapshot.batches(query, _BATCH_ROWS):
        for memory_id, text in rows.filter(mask_column(rows["text"]) != rows["text"]).rows():
            kinds = sorted({span.kind for span in secret_spans(text)})
            yield SecretToRotate(memory_id=memory_id, kinds=kinds)


def left_retrievable(snapshot: Snapshot, copies: Relation, cleared: Sequence[str]) -> list[str]:
    rows = snapshot.rows(
        f"""
        SELECT place, retrieved_by, count(*) AS n FROM {copies}
        WHERE NOT list_contains($cleared::TEXT[], place) GROUP BY ALL ORDER BY ALL
        """,
        cleared=cleared,
    )
    return [
        f"The scripts leave {counted(row['n'], 'record')} of these memories in "
        f"{mask(row['place'])}, within reach of {row['retrieved_by']}. "
        "`recheck` fails until that is cleared."
        for row in rows
    ]


def out_of_reach(
    snapshot: Snapshot, targets: Relation, cleared: Sequence[str], by_method: Sequence[str]
) -> list[str]:
    rows = snapshot.rows(
        f"""
        SELECT place, count(*) AS n FROM residue
        WHERE (memory_id IN (SELECT memory_id FROM {targets})
               OR content_sha256 IN (SELECT content_sha256 FROM {targets}))
          AND list_contains($cleared::TEXT[], place) IS NOT true
        GROUP BY place ORDER BY place
        """,
        cleared=cleared,
    )
    seen = [
        f"{counted(row['n'], 'record')} of these memories in {mask(str(row['place']))}."
        for row in rows
    ]
    always = [
        "Conversations that have loaded a memory, and their transcripts.",
        "Backups, replicas, caches and vector indexes kept elsewhere, and this case's snapshot.",
    ]
    return list(dict.fromkeys([*seen, *by_method, *always]))


def _csv(rows: pl.DataFrame, *, header: bool = True) -> str:
    inert = []
    for column in rows.select(pl.selectors.string()):
        masked = mask_column(column)
        odd = masked.filter(masked.str.contains(r"^[^A-Za-z0-9]|[^ -~]")).unique()
        inert.append(
            masked.replace(odd, pl.Series([csv_cell(cell) for cell in odd], dtype=pl.String))
        )
    return rows.with_columns(inert).write_csv(
        include_header=header, datetime_format="%Y-%m-%dT%H:%M:%SZ"
    )
