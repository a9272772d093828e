"""What a table's triggers would do to a plan: why it is refused, and what it warns of."""

from collections.abc import Iterator, Sequence

from memaudit.snapshot.table_shape import TableShape, Trigger
from memaudit.text.wording import listed


def fired(tables: Sequence[TableShape], event: str, columns: Sequence[str] = ()) -> list[Trigger]:
    """`columns` are those that an UPDATE sets."""
    return [
        trigger
        for table in tables
        for trigger in table.triggers
        if event in trigger.events
        and (event != "UPDATE" or not trigger.of or set(trigger.of) & set(columns))
    ]


def obstacles(
    tables: Sequence[TableShape], there: Sequence[Trigger], back: Sequence[Trigger]
) -> Iterator[str]:
    """What cannot be undone, of what the revocation (`there`) and its rollback set off."""
    for trigger in (*there, *back):
        own = trigger.table[-1].lower()
        if trigger.cancels:
            yield f"{trigger} can cancel the change"
        if own in trigger.deletes or own in trigger.inserts:
            yield f"{trigger} adds or deletes rows of its own table"
        saved = _saved_with(tables, trigger)
        for table in {*trigger.updates, *trigger.deletes} & _names(tables) - saved:
            yield f"{trigger} changes {table}, which the plan changes too"
        if trigger not in there:
            continue
        refilled = saved.union(*(each.inserts for each in back))
        for table in set(trigger.deletes) - refilled:
            yield f"{trigger} deletes rows of {table}, which a rollback would not bring back"
        for table in set(trigger.updates) - refilled.union(*(each.updates for each in back)):
            yield f"{trigger} changes rows of {table}, which a rollback would not change back"


def warnings(tables: Sequence[TableShape], triggers: Sequence[Trigger], needs: str) -> list[str]:
    """`needs` is what it takes to keep a trigger from setting columns."""
    found = []
    if columns := sorted({column for each in triggers for column in each.sets}):
        found.append(
            f"The scripts keep triggers from setting {listed(columns)}, so that a rollback is "
            f"exact.{needs}"
        )
    indexes = {name.lower() for table in tables for name in table.indexes}
    if others := sorted({t for each in triggers for t in each.writes} - _names(tables) - indexes):
        found.append(
            f"Triggers write to {listed(others)}. A rollback fires them again, and does not itself "
            "undo what they wrote."
        )
    return found


def _names(tables: Sequence[TableShape]) -> set[str]:
    return {table.table[-1].lower() for table in tables}


def _saved_with(tables: Sequence[TableShape], trigger: Trigger) -> set[str]:
    """The tables whose rows have gone to the backup by the time that the trigger runs."""
    owners = [table for table in tables if trigger in table.triggers]
    return _names([each for table in owners for each in table.family()[1:]]) & _names(tables)
