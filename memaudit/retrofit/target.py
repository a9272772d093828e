"""The memory table that a migration targets, and the preconditions that it must meet."""

import re
from dataclasses import dataclass

from memaudit.errors import MemauditError
from memaudit.plans.renderers.sql.dialects import DIALECTS
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.mapped import Mapped, SeenTable
from memaudit.snapshot.recipes import TableRecipe
from memaudit.store.write_log import COLUMNS, DERIVATIONS, GUARD, LINEAGE, LOG, PAYLOADS, QUARANTINE

SECTIONS = {"writes": LOG, "derivations": DERIVATIONS, "payloads": PAYLOADS, "declared": LINEAGE}

# A table that has the name but lacks one of these is somebody else's.
SIGNS = {
    LOG: ("write_id", "memory_id", "decision", "admitted_at"),
    DERIVATIONS: ("parent_id", "child_id"),
    PAYLOADS: ("source_sha256", "body"),
    QUARANTINE: ("write_id", "candidate"),
    LINEAGE: ("lineage_from",),
    GUARD: ("refusal", "write_id"),
}
_FITTING_TYPES = {"sha256": r"(?i)bytea|blob|binary|^$", "name": r"(?i)text|char|^$"}


@dataclass(frozen=True)
class Target:
    recipe: TableRecipe
    mapped: Mapped

    @property
    def memories(self) -> SeenTable:
        return self.mapped.sections["memories"].table

    def existing(self, table: str) -> SeenTable | None:
        return self.mapped.namesakes.get(table)

    def missing(self, table: str) -> list[str]:
        """The columns that an existing table lacks."""
        found = self.existing(table)
        return [name for name in COLUMNS[table] if found and name not in found.columns]

    def type_of(self, field: str) -> str:
        """The declared type of the column that a memory's field is read from."""
        origins = self.mapped.sections["memories"].columns.get(field, [{}])
        return self.memories.columns.get(origins[0].get("column", ""), "")


def find_target(manifest: Manifest) -> Target:
    recipes = [recipe for recipe in manifest.recipes.values() if recipe.kind == "table"]
    if len(recipes) != 1 or recipes[0].dialect not in DIALECTS:
        raise MemauditError(
            "A migration needs one memory table of your own, with a key, in SQLite, PostgreSQL "
            "or MySQL. This case was not read from one."
        )
    recipe = TableRecipe.of(recipes[0])
    if recipe.mapped is None:
        raise MemauditError("This case does not record its mapping. Take the snapshot again.")
    target = Target(recipe, recipe.mapped)
    _check_names(target)
    _check_sections(target)
    _check_log(target)
    _check_types(target)
    return target


def _check_names(target: Target) -> None:
    for name, table in target.mapped.namesakes.items():
        is_ours = set(SIGNS[name]) <= table.columns.keys() and table.path[-1] == name
        if not is_ours or table.is_view or table.path == target.memories.path:
            raise MemauditError(
                f"The migration needs the name {name}, which another table has. "
                "Rename that table, or keep the memories in a schema of their own."
            )
    if target.mapped.migrated_for not in (None, target.memories.path[-1]):
        raise MemauditError(
            f"{LOG} belongs to another memory table. Keep each in a schema of its own."
        )


def _check_sections(target: Target) -> None:
    """A second log would split the history, and an unread one may be another table's."""
    log, read = target.existing(LOG), target.mapped.sections.get("writes")
    if log and not read:
        raise MemauditError(
            f"The store has a table {LOG} that this case did not read. If it is the log of "
            "these memories, add it to the mapping and take the snapshot again."
        )
    for section, name in SECTIONS.items():
        read, table = target.mapped.sections.get(section), target.existing(name)
        if read and (table is None or read.table.path != table.path or read.more_tables):
            raise MemauditError(
                f"The store keeps its {section} in a table of its own design. A migration "
                f"can only extend one that is called {name} and lies beside the memories."
            )


def _check_log(target: Target) -> None:
    log = target.mapped.sections.get("writes")
    if log and log.key != [{"column": "memory_id"}]:
        raise MemauditError(f"{LOG} must name each memory in memory_id alone to be extended.")
    # Retention would take every source for one that nothing refers to.
    if log and log.columns.get("source_sha256") not in (None, [{"column": "source_sha256"}]):
        raise MemauditError(f"{LOG} must name each source in source_sha256 to be extended.")


def _check_types(target: Target) -> None:
    for table, kinds in COLUMNS.items():
        found = target.existing(table)
        for name, declared in found.columns.items() if found else ():
            fitting = _FITTING_TYPES.get(kinds.get(name, ""))
            if fitting and not re.search(fitting, declared):
                wanted = "bytes" if kinds[name] == "sha256" else "text"
                raise MemauditError(
                    f"{table}.{name} cannot hold the {wanted} that the recorder writes. "
                    "Convert the column, and take the snapshot again."
                )
