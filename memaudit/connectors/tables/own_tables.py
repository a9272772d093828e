"""A user's own tables and exports, read as one database through a mapping or a guess."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from memaudit.connectors.drivers.base import Database
from memaudit.connectors.drivers.exports import Export, open_export
from memaudit.connectors.drivers.exports.csv_sniff import PROSE_ENDINGS
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.locate.table_files import is_named_like_a_table, table_files
from memaudit.connectors.tables.binding import has_memory_table, locate
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.guess.guesser import Guesser
from memaudit.connectors.tables.guess.messages import described
from memaudit.connectors.tables.migrated import is_migrated
from memaudit.connectors.tables.read import read_mapped
from memaudit.errors import MemauditError
from memaudit.resources import WRITE_LOG
from memaudit.store.mapping import Mapping, load_mapping
from memaudit.text.wording import listed


@cache
def _standard_layout() -> Mapping:
    return load_mapping(WRITE_LOG, built_in=True)


class OwnTables:
    """A mapping that the user names claims any table, and says what is amiss."""

    def __init__(self, given: Sequence[Place], mapping: Mapping | None, intake: Intake) -> None:
        self.parts: Sequence[Database] = ()
        self._intake = intake
        self._given = given
        self._mapping = mapping
        self._standard = _standard_layout()
        self._exports: dict[Place, Export | None] = {}
        self._unread: list[tuple[Path, str]] = []

    def claim(self, places: Sequence[Place]) -> list[Place]:
        claimed = []
        for place in places:
            if self._holds_only_conversations(place):
                continue
            if place not in self._given:
                if self.has_standard_table(place):
                    claimed.append(place)
            elif place.folder:
                claimed += self._in_folder(place, place.folder)
            elif place.database or self._is_table_file(place):
                claimed.append(place)
        return list(dict.fromkeys(claimed))

    def has_standard_table(self, place: Place) -> bool:
        parts = [place.database] if place.database else []
        return has_memory_table(self._standard, Combined(parts, unclaimed=True))

    def is_whole_store(self, place: Place) -> bool:
        """Whether this database has a memory table, whatever the others beside it have."""
        assert place.database is not None
        alone = Combined([place.database], unclaimed=self._mapping is None)
        if self._mapping:
            return has_memory_table(self._mapping, alone) and not self._mapping.memories.more_tables
        return bool(Guesser(alone, self._standard).named_for_memories())

    def has_other_memories(self, place: Place) -> bool:
        """Whether the user has memories too in a database where a known system has tables.

        Only a table that is named for memories counts here: a shop's orders are no memories.
        """
        assert place.database is not None
        guesser = Guesser(Combined([place.database], unclaimed=True), self._standard)
        if not (candidates := guesser.named_for_memories()):
            return False
        try:
            guesser.mapping()
        except MemauditError:
            names = listed(table.name for table in candidates)
            reason = f"tables that may hold memories were not read ({names}): give a --mapping file"
            self._intake.problem("memories", place.name, reason, "partial")
            return False
        return True

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        parts = {place: part for place in places if (part := self._open(place))}
        self.parts = [*self.parts, *parts.values()]
        database = Combined(list(parts.values()), unclaimed=self._mapping is None)
        named = [part for place, part in parts.items() if place in self._given]
        guesser = Guesser(database, self._standard, named)
        if self._mapping:
            mapping = self._completed(self._mapping, database, guesser, intake)
        else:
            mapping = guesser.mapping()
            intake.notices += described(mapping, self._standard)
            _require_use(named, mapping, database)
        feeds = read_mapped(database, mapping, intake)
        for part in database.parts:
            own = {
                database.source(table)[1].name: fed
                for table, fed in feeds
                if database.part(table) is part
            }
            if isinstance(part, Export):
                part.report(intake, feeds=own)
            else:
                intake.notices += getattr(part, "notices", [])
            if own:
                intake.note_database(part, mapping.name)
        for path, reason in self._unread:
            intake.problem("memories", str(path), reason)
        self._unread.clear()

    def export(self, place: Place) -> Database | None:
        return self._open(place) if self._is_table_file(place) else None

    def not_recognised(self, place: Place) -> MemauditError:
        if place.folder:
            files = listed(path.name for path in table_files(place.folder, alone=False))
            return MemauditError(
                f"No memory table or file found in {place.name} (databases and exports: {files}). "
                "Give the path of the database, export or notes."
            )
        if place.scheme not in (None, "http", "https"):
            return MemauditError(f"{place.scheme}:// is not a kind of store that memaudit reads.")
        if place.path is None:
            return MemauditError(f"{place.name} is not a store that memaudit knows.")
        if place.path.is_file() and not place.path.stat().st_size:
            return MemauditError(f"{place.name} is empty. Check the path, or export it again.")
        return MemauditError(
            f"{place.name} is not a SQLite database, an export or a note, or its header is damaged."
        )

    def _holds_only_conversations(self, place: Place) -> bool:
        if self._mapping and len(self._given) == 1:
            return False
        if (database := place.database or self._exports.get(place)) and database.use.conversations:
            rest = Combined([database], unclaimed=True)
            is_mapped = self._mapping and rest.tables
            return not (is_mapped or Guesser(rest, self._standard).recognises_anything())
        return place.path is not None and place.path.resolve() in place.workspace.conversations

    def _in_folder(self, place: Place, folder: Path) -> list[Place]:
        root = folder.resolve()
        if any(each.is_relative_to(root) for each in place.workspace.claimed):
            return []  # What a known system leaves beside its store is not the user's own.
        found = []
        leave = place.workspace.conversations
        for path in table_files(folder, alone=self._mapping is None, leave=leave):
            if not path.resolve().is_relative_to(root):
                self._unread.append((path, "a link that leads out of the folder was not followed"))
            elif path.is_dir():
                continue
            elif path.is_file() and self._open(file := place.workspace.place(path)):
                found += [] if self._holds_only_conversations(file) else [file]
            elif not path.is_file() or path.stat().st_size:
                self._unread.append((path, "it could not be read as a table"))
        return found

    def _is_table_file(self, place: Place) -> bool:
        """Under another name than a table's, its columns must show that it is not prose."""
        if not (place.path and place.path.is_file()) or place.path.suffix.lower() in PROSE_ENDINGS:
            return False
        if self._mapping or is_named_like_a_table(place.path):
            return self._open(place) is not None
        try:
            export = self._open(place)
        except MemauditError:
            if place.path.suffix.lower() != ".txt":
                raise
            return False
        if export is None or all(len(table.columns) < 2 for table in export.tables.values()):
            return False
        is_plain = export.driver in ("csv", "tsv")
        return not is_plain or Guesser(Combined([export]), self._standard).recognises_anything()

    def _open(self, place: Place) -> Database | None:
        if place.database or place.path is None:
            return place.database
        if place not in self._exports:
            workspace = place.workspace
            export = open_export(place.path, workspace.scratch, workspace.encoding)
            if export:
                workspace.cleanup.callback(export.close)
            self._exports[place] = export
        return self._exports[place]

    def _completed(
        self, mapping: Mapping, database: Combined, guesser: Guesser, intake: Intake
    ) -> Mapping:
        """A mapping may leave out the only table, a retrofitted log, and one given as a file."""
        free = (database.source(database.tables[name]) for name in guesser.roles)
        rest = [
            name
            for (name, role), (part, own) in zip(guesser.roles.items(), free, strict=True)
            if role is None and own.name not in part.use.conversations
        ]
        if mapping.memories.table is None and len(rest) == 1:
            memories = mapping.memories.model_copy(update={"table": rest[0]})
            mapping = mapping.model_copy(update={"memories": memories})
        table = locate(mapping.memories.table, database, None, anywhere=True)
        if table is None:
            return mapping
        has_log = is_migrated(database, table)
        if len(database.parts) == 1 and not has_log:
            return mapping
        added = {
            name: section
            for name, section in guesser.companions(table).items()
            if getattr(mapping, name) is None
            and (
                (has_log and name != "sessions")
                or database.part(database.tables[str(section.table)]) is not database.part(table)
            )
        }
        guesser.check_log({"memories": mapping.memories, **added})
        guessed = self._standard.model_copy(update=added)
        intake.notices += described(guessed, self._standard)
        return mapping.model_copy(update=added)


def _require_use(named: Sequence[Database], mapping: Mapping, database: Combined) -> None:
    """A store that the user named is never passed over."""
    names = [name for _, each in mapping.sections() for name in (each.table, *each.more_tables)]
    used = [database.part(database.tables[str(name)]) for name in names]
    for part in named:
        if part not in used and part.tables:
            raise MemauditError(
                f"No memory table or write log found in {part.location} "
                f"(tables: {listed(part.tables)}). Leave it out, or name it in a --mapping file."
            )
