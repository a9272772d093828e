"""Where the text of a plan's targets is still stored, and where it was sought in vain."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from memaudit.lineage.text_hashes import hash_normalised_text
from memaudit.plans.recheck.models import Residue, Retrievable
from memaudit.plans.recheck.planned_state import PlannedState
from memaudit.plans.retrievable import find_copies, find_quotations
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask_all

_MOST_QUOTED = 10_000

# Besides the live rows, whatever can hold a text. Each SELECT names the `place` of its records.
_PLACES = (
    """SELECT memory_id, coalesce(place, 'residue') AS place, user_id, content_sha256, text
       FROM residue""",
    """SELECT memory_id, concat(container, ' (', state, ' rows)') AS place, user_id,
              content_sha256, text
       FROM memories WHERE state <> 'live' AND text <> ''""",
)
_STORED = " UNION ALL BY NAME ".join(_PLACES)
# The records that can hold a target's text within other text, as a message does.
_MAY_QUOTE = "SELECT content_sha256, text FROM residue"


class Leftovers(NamedTuple):
    residue: list[Residue]
    retrievable: list[Retrievable]
    not_found_in: list[str]


def find_leftovers(
    snapshot: Snapshot, planned: PlannedState, copies: Relation, users: Sequence[str]
) -> Leftovers:
    """`users` are those that the plan was confined to."""
    records = _stored_records(snapshot, planned)
    snapshot.append(records, _history_records(planned, records))
    texts = _recovered_texts(snapshot, records)
    quotations = find_quotations(snapshot, _MAY_QUOTE, texts)
    leftovers = snapshot.view(
        f"""
        SELECT place, user_id, coalesce(memory_id, quoted_id) AS memory_id
        FROM {records} LEFT JOIN (
            SELECT content_sha256, min(text_of) AS quoted_id FROM {quotations} GROUP BY ALL
        ) USING (content_sha256)
        """,
        "leftovers",
    )
    in_reach = find_copies(snapshot, planned.targets, planned.marks, texts, users)
    of_targets = f"(SELECT * REPLACE (text_of AS memory_id) FROM {in_reach})"
    retrievable = [
        Retrievable(**row) for row in _by_place(snapshot, of_targets, "place, retrieved_by")
    ]
    clear = _clear_places(snapshot, planned, copies, leftovers)
    return Leftovers(
        residue=[Residue(**row) for row in _by_place(snapshot, leftovers)],
        retrievable=retrievable,
        not_found_in=sorted(set(clear) - {each.place for each in retrievable}),
    )


def _stored_records(snapshot: Snapshot, planned: PlannedState) -> Relation:
    """Every record. `memory_id` is the target whose id or text it has, and null for the rest."""
    query = f"""
        SELECT place, s.user_id, s.content_sha256, same.memory_id AS text_of,
               coalesce(own.memory_id, same.memory_id) AS memory_id
        FROM {hash_normalised_text(snapshot, _STORED)} s
        LEFT JOIN {planned.targets} own ON own.memory_id = s.memory_id
        LEFT JOIN {planned.target_texts} same
        ON same.plain_sha256 = s.plain_sha256 AND s.is_distinctive
        """
    return snapshot.keep(query, "stored_records")


def _history_records(planned: PlannedState, records: Relation) -> str:
    """A connector lists old text as residue, but not the history of a text that a row still has."""
    return rf"""
    SELECT memory_id, place FROM (
        SELECT memory_id, stored_sha256 AS content_sha256,
               coalesce(nullif(regexp_extract(locator, '(\S+) row [0-9]+$', 1), ''), basis) AS place
        FROM writes SEMI JOIN {planned.targets} USING (memory_id) WHERE basis <> 'log'
    )
    SEMI JOIN memories USING (memory_id, content_sha256)
    ANTI JOIN {records} USING (memory_id, content_sha256, place)
    """


def _recovered_texts(snapshot: Snapshot, records: Relation) -> pl.DataFrame:
    """The plan keeps no text to search with, but the store often still has it."""
    return snapshot.frame(
        f"""
        SELECT text_of, min(text) AS text FROM ({_STORED}) JOIN (
            SELECT DISTINCT content_sha256, text_of FROM {records} WHERE text_of NOT NULL
        ) USING (content_sha256)
        GROUP BY text_of ORDER BY text_of LIMIT {_MOST_QUOTED}
        """
    )


def _by_place(snapshot: Snapshot, leftovers: str, group: str = "place") -> list[dict[str, Any]]:
    places = snapshot.rows(
        f"""
        SELECT {group}, count(*) AS records, list_sort(list(DISTINCT memory_id)) AS memory_ids,
               list_sort(list_distinct(list(user_id))) AS users,
               count(*) - count(user_id) AS owner_unknown
        FROM {leftovers} WHERE memory_id NOT NULL GROUP BY {group} ORDER BY {group}
        """
    )
    return [
        {**mask_all(row), "memory_ids": mask_column(pl.Series(ids)).to_list()}
        for row in places
        for ids in [row.pop("memory_ids")]
    ]


def _clear_places(
    snapshot: Snapshot, planned: PlannedState, copies: Relation, leftovers: Relation
) -> list[str]:
    targets = f"SELECT memory_id FROM {planned.targets}"
    query = f"""
        SELECT container || if(
            container IN (SELECT container FROM memories SEMI JOIN {copies} USING (memory_id)),
            ' (live rows, but for the copies listed)', ' (live rows)'
        ) AS place FROM (
            SELECT unnest($containers::VARCHAR[]) AS container UNION SELECT container FROM memories
            EXCEPT SELECT container FROM memories WHERE state = 'live'
            AND memory_id IN ({targets} UNION SELECT memory_id FROM {copies} WHERE is_new)
        ) WHERE container NOT NULL
        UNION
        -- While a row has the text, a connector may leave its other copies out of the residue.
        SELECT place FROM {leftovers} GROUP BY place HAVING count(memory_id) = 0 AND NOT EXISTS (
            FROM memories WHERE memory_id IN ({targets} UNION SELECT memory_id FROM {copies})
        )
        ORDER BY place
        """
    clear = snapshot.frame(query, containers=list(snapshot.manifest.recipes))
    return mask_column(clear["place"]).to_list()
