"""Sources, memories, users and effects as a small graph. A column of many is drawn as groups."""

from collections.abc import Mapping
from typing import Any, get_args

from memaudit.reporting.response.answers import Story
from memaudit.reporting.response.models import Column, Edge, Flow, Node
from memaudit.snapshot.reader import Snapshot
from memaudit.text.mask import mask
from memaudit.text.wording import counted

_SINGLY = 8
_SOURCES_NAMED = 3
_LABEL_CHARACTERS = 200

# Each gives every `item` of a column its `node`. One that stands for a single item has a `label`.
_MEMBERS = {
    "source": f"""
        SELECT item, if(is_named, 'one ' || item, 'others') AS node,
               if(is_named, item, NULL) AS label, 'others' AS class, if(is_named, rank, 4) AS rank
        FROM (SELECT source AS item, rank() OVER (ORDER BY count(DISTINCT memory_id) DESC, source)
                     AS rank, rank <= {_SOURCES_NAMED} AS is_named FROM {{origins}} GROUP BY source)
        UNION ALL SELECT DISTINCT NULL, item, NULL, item, 5 FROM ({{sourceless}})
    """,
    "memory": f"""
        SELECT item, if(is_few, 'one ' || item, class) AS node,
               if(is_few, coalesce(text, item), NULL) AS label, class, rank
        FROM (SELECT memory_id AS item, text, count(*) OVER () <= {_SINGLY} AS is_few,
                     disposition || if(is_derived, ' derived', '') AS class,
                     is_derived::INT * 2 + (disposition <> 'revoke')::INT AS rank FROM {{memories}})
    """,
    "user": f"""
        SELECT item, if(item IS NULL, 'nobody', if(is_few, 'one ' || item, class)) AS node,
               if(is_few, item, NULL) AS label, class, if(item IS NULL, 3, rank) AS rank
        FROM (SELECT user_id AS item, count(*) OVER () <= {_SINGLY} AS is_few,
                     CASE WHEN replies + tool_calls > 0 THEN 0 WHEN loads > 0 THEN 1 ELSE 2 END
                     AS rank, ['answered', 'loaded', 'owner'][rank + 1] AS class FROM {{users}})
    """,
    "effect": """
        SELECT kind AS item, kind AS node, NULL AS label, kind AS class, kind <> 'reply' AS rank
        FROM {acts} WHERE kind <> 'memory'
    """,
}
_SOURCELESS = """
SELECT memory_id, if(is_derived, 'derived', 'unknown') AS item
FROM {memories} ANTI JOIN {origins} USING (memory_id)
"""
_NODES = """
SELECT node, min(label) AS label, min(class) AS class, count(*) AS items FROM {}
GROUP BY node ORDER BY min(rank), node
"""
_EDGES = f"""
WITH pairs AS (
    SELECT 'source' AS side, s.node AS start, m.node AS "end", grade
    FROM {{origins}} JOIN {{source}} s ON s.item = source JOIN {{memory}} m ON m.item = memory_id
    UNION ALL
    SELECT 'source', s.item, m.node, if(s.item = 'derived', $derived, 'unknown')
    FROM ({_SOURCELESS}) s JOIN {{memory}} m ON m.item = memory_id
    UNION ALL
    SELECT 'memory', m.node, u.node, 'recorded' FROM (
        SELECT memory_id, user_id FROM {{memories}}
        UNION SELECT memory_id, user_id FROM {{events}} WHERE stage IN ('load', 'effect')
    ) JOIN {{memory}} m ON m.item = memory_id JOIN {{user}} u ON u.item IS NOT DISTINCT FROM user_id
    UNION ALL
    SELECT 'user', node, kind, grade FROM {{acts}}
    JOIN {{user}} ON item IS NOT DISTINCT FROM user_id WHERE kind <> 'memory'
)
SELECT side, start, "end", min(grade) AS grade, count(*) AS weight FROM pairs
GROUP BY ALL ORDER BY ALL
"""
_NOUNS = {"source": "other source", "memory": "memory", "user": "user"}
_NOTES = {
    "revoke": "in the plan",
    "review": "for review",
    "revoked": "revoked earlier",
    "answered": "got a reply or call",
    "loaded": "no effect seen",
    "owner": "no load on record",
}
_STAND_INS = {
    "derived": ("Affected memories", "which led to more"),
    "unknown": ("Unknown", "no source on record"),
    "nobody": ("No named user", ""),
}


def flow_of(snapshot: Snapshot, relations: Mapping[str, str], story: Story) -> Flow:
    """`relations` names the incident's `memories`, `events`, `origins`, `acts` and `users`."""
    names = {**relations, "sourceless": _SOURCELESS.format(**relations)}
    nodes: dict[tuple[str, str], Node] = {}
    columns: tuple[Column, ...] = get_args(Column)
    for column in columns:
        names[column] = snapshot.keep(_MEMBERS[column].format(**names), column)
        for row in snapshot.rows(_NODES.format(names[column])):
            nodes[column, row["node"]] = _node(column, row, story)
    if not story.acts:
        none = ("None seen", "in the conversations") if story.can_show_effects else ("Unknown", "")
        nodes["effect", ""] = Node(column="effect", label=none[0], note=none[1])
    position = {key: number for number, key in enumerate(nodes)}
    is_logged = snapshot.manifest.rows("derivations") and not snapshot.manifest.rows("links")
    edges = [
        Edge(
            start=position[row["side"], row["start"]],
            end=position[columns[columns.index(row["side"]) + 1], row["end"]],
            grade=row["grade"],
            weight=row["weight"],
        )
        for row in snapshot.rows(
            _EDGES.format(**names), derived="recorded" if is_logged else "inferred"
        )
    ]
    return Flow(nodes=list(nodes.values()), edges=edges)


def _node(column: Column, row: dict[str, Any], story: Story) -> Node:
    if row["node"] in _STAND_INS:
        label, note = _STAND_INS[row["node"]]
        return Node(column=column, label=label, note=note)
    if column == "effect":
        label = counted(row["items"], row["class"].replace("_", " "))
        return Node(column=column, label=label, note="after a load")
    kind, *how = row["class"].split()
    note = ", ".join([*how, _NOTES.get(kind, "")])
    if kind == "owner" and not story.has_loads:
        note = "loads unknown"
    elif kind == "loaded" and not story.can_show_effects:
        note = "loaded"
    label = mask(row["label"] or "")[:_LABEL_CHARACTERS] or counted(row["items"], _NOUNS[column])
    return Node(column=column, label=label, note=note)
