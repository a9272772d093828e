"""Tells a table of chat messages by its name, its columns and the roles in its first rows."""

import re
from typing import Any

from memaudit.connectors.drivers.base import Table
from memaudit.connectors.history.messages import decoded, kind_of, messages_in
from memaudit.connectors.ingest.columns import as_text
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.guess.columns import Columns
from memaudit.store import usual_names
from memaudit.store.mapping import Origin, Section
from memaudit.store.usual_names import folded

_SAMPLED_ROWS = 50


def is_named_for_messages(name: str) -> bool:
    return bool(
        usual_names.MESSAGE_TABLE.search(folded(name))
        and not usual_names.MEMORY_TABLE.search(folded(name))
        and not usual_names.SEARCH_INDEX.search(name)
    )


def guess_messages(database: Combined, table: Table) -> Section | None:
    """None unless it is sure: the rules read memories, so a wrong guess would hide some."""
    if not is_named_for_messages(table.path[-1]):
        return None
    if any(re.search("memor|embedding|vector", folded(name)) for name in table.columns):
        return None
    columns = Columns(database, table)
    found = {
        field: origins[0]
        for field, names in usual_names.MESSAGE_FIELDS.items()
        if (origins := columns.named(names, inside=field in ("user_id", "tenant_id")))
    }
    if "session_id" not in found:
        return None

    def sample(origin: Origin) -> list[Any]:
        values = as_text(database.sample(table, str(origin.column), _SAMPLED_ROWS))
        return [value for value in values if value and value.strip()]

    def is_mostly(fits: list[Any]) -> bool:
        return 2 * sum(map(bool, fits)) > len(fits)

    roles = columns.named(usual_names.MESSAGE_ROLE) if "content" in found else []
    wholes = columns.named(usual_names.WHOLE_MESSAGE)
    if role := next(
        (c for c in roles if is_mostly([kind_of({"role": v}) for v in sample(c)])), None
    ):
        found["role"] = role
    elif whole := next(
        (c for c in wholes if is_mostly([messages_in(decoded(v)) for v in sample(c)])), None
    ):
        found.pop("content", None)
        found["message"] = whole
    else:
        return None
    if "sequence" in found and not all(map(str.isdecimal, sample(found["sequence"]))):
        del found["sequence"]
    return Section(table=table.name, columns={field: [each] for field, each in found.items()})
