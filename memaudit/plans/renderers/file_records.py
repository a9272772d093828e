"""The records of the files that a plan edits, and how each is cut from its file."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from memaudit.plans.renderers.base import Job
from memaudit.plans.renderers.located import Located, Locator, position_of
from memaudit.snapshot.recipes import FileRecipe, closest_type

Row = dict[str, Any]
# Where in a file a record lies: a line, WHOLE_FILE, or a key of its layout's choosing.
Anchor = int | str
WHOLE_FILE = 0

_RECORDS = """
SELECT memory_id, native_id, native_key, container, kind, locator, content_sha256, extra,
       length(text) - length(replace(text, chr(10), '')) AS breaks
FROM memories WHERE container IN (SELECT unnest($containers)) ORDER BY memory_id
"""


class Removal(NamedTuple):
    """`cuts` go to the script. `companions` are the records that those cuts take out."""

    cuts: list[Row]
    companions: list[Row]


class Layout:
    """A record is a whole file or a run of lines. A system with another layout subclasses it."""

    # A standalone module with `without(text, cuts)`, and perhaps `locked(run, name)`.
    script: ClassVar[Path | None] = None
    # Whether the file is a store by itself, and not one of a folder's.
    stands_alone: ClassVar[bool] = False

    def __init__(self, recipe: FileRecipe) -> None:
        self.recipe = recipe

    def also_edits(self) -> list[str]:
        """The other containers that a removal from this file may cut."""
        return []

    def anchors(self, row: Row) -> set[Anchor]:
        if self.recipe.layout == "whole":
            return {WHOLE_FILE}
        first, last = _lines_of(row)
        return {WHOLE_FILE, *range(first, last + 1)}

    def removal(self, row: Row, records: "FileRecords") -> Removal:
        name = records.file_name(row["container"])
        if self.recipe.layout == "whole":
            names = dict.fromkeys(
                [name, *map(records.file_name, records.skill_of(row["container"]))]
            )
            gone = [each for file in names for each in records.at(file, WHOLE_FILE)]
            return Removal([{"file": file} for file in names], gone)
        line, last = _lines_of(row)
        return Removal([{"file": name, "line": line, "last": last}], records.at(name, line))

    @classmethod
    def warnings(cls, rows: list[Row], records: "FileRecords") -> list[str]:
        """About the selected `rows` of all files in this layout."""
        return []


Layouts = Mapping[type[FileRecipe], type[Layout]]


class FileRecords:
    """The records of the selected files, of those edited with them, and of links to either."""

    def __init__(self, job: Job, layouts: Layouts) -> None:
        self.files: dict[str, Located] = {}
        self.layouts: dict[str, Layout] = {}
        self._names: dict[str, list[str]] = defaultdict(list)
        self._skills: dict[str | None, list[str]] = defaultdict(list)
        self._locate(job, {FileRecipe: Layout, **layouts})
        edited = [name for name in job.recipes if name in self.layouts]
        edited += [other for name in edited for other in self.layouts[name].also_edits()]
        edited += {other for name in edited for other in self.skill_of(name)}
        wanted = {alias for name in self.files.keys() & edited for alias in self._aliases(name)}
        rows = job.snapshot.rows(_RECORDS, containers=sorted(wanted)) if wanted else []
        self.by_id = {row["memory_id"]: row for row in rows}
        self._at: dict[tuple[str, Anchor], list[Row]] = defaultdict(list)
        for row in rows:
            name = self.file_name(row["container"])
            for anchor in self.layouts[row["container"]].anchors(row):
                self._at[name, anchor].append(row)

    def at(self, file_name: str, anchor: Anchor) -> list[Row]:
        return list(self._at[file_name, anchor])

    def skill_of(self, container: str) -> list[str]:
        """All the files of the skill that it belongs to, if it does."""
        skill = self.layouts[container].recipe.skill
        return self._skills[skill] if skill else []

    def file_name(self, container: str) -> str:
        """One name for a file and the links to it, so that it is edited once."""
        return self._aliases(container)[0]

    def _aliases(self, container: str) -> list[str]:
        recipe = self.layouts[container].recipe
        return self._names[recipe.real_path or recipe.path]

    def _locate(self, job: Job, layouts: Layouts) -> None:
        locator = Locator(job.snapshot.manifest)
        for name, stored in job.snapshot.manifest.recipes.items():
            if not (kind := closest_type(layouts, stored)):
                continue
            recipe = kind.of(stored)
            layout = self.layouts[name] = layouts[kind](recipe)
            # A plug-in's file may name a layout that has no script. Its records are runs of lines.
            form = recipe.layout if layout.script or recipe.layout == "whole" else "blocks"
            if layout.stands_alone:
                file = locator.alone(recipe.path, form, recipe.real_path)
            else:
                file = locator.in_folder(name, recipe.path, form)
            if file:
                self.files[name] = file._replace(script=layout.script)
                self._aliases(name).append(name)
                self._skills[recipe.skill].append(name)


def _lines_of(row: Row) -> tuple[int, int]:
    first = position_of(row["locator"])
    return first, first + (row["breaks"] or 0)
