"""A script that takes entries out of memory files. It names lines, so the plan holds no text."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from memaudit.plans.models import Method
from memaudit.plans.renderers.base import SCRIPT_COMMANDS, Job, Rendered
from memaudit.plans.renderers.located import (
    Located,
    Locator,
    by_hand,
    position_of,
    whole_file_scripts,
)
from memaudit.text.mask import mask
from memaudit.text.wording import counted

Row = dict[str, Any]

_RECORDS = """
SELECT memory_id, native_id, native_key, container, kind, locator, content_sha256,
       length(text) - length(replace(text, chr(10), '')) AS breaks
FROM memories WHERE container IN (SELECT unnest($containers)) ORDER BY memory_id
"""
_DOES = (
    "Removes these entries from their files and keeps every other byte. A skill's file or a topic "
    "is deleted whole. A file that has changed since the snapshot is refused."
)
_LEAVES = {
    "claude-code": "Claude Code's transcripts, and the topic behind an index line removed alone.",
    "hermes": "Hermes's state.db, its .bak files, pending writes and archived skills.",
    "openclaw": "OpenClaw's search index and transcripts.",
    "mcp-memory": "Copies of the graph that a client has already read.",
}
_WARNINGS = {
    "openclaw": "OpenClaw's search returns the old text until its memory is indexed again.",
    "mcp-memory": "The MCP memory server takes no lock. Stop it while the script runs.",
}


def render(job: Job) -> Iterator[Rendered]:
    cutter = _Cutter(job)
    rows = [cutter.records[each] for each in job.targets["memory_id"] if each in cutter.records]
    targets = [cutter.target(row) for row in rows]
    if len(rows) < len(job.targets) or not rows:
        yield by_hand(len(job.targets) - len(rows))
    if not rows:
        return
    files = {cut["file"]: cutter.files[cut["file"]] for each in targets for cut in each["cuts"]}
    systems = sorted({file.system for file in files.values()})
    method = Method(
        does=_DOES,
        rows=len(rows),
        warnings=_warnings(cutter, rows, targets)
        + [_WARNINGS[s] for s in systems if s in _WARNINGS],
        leaves=[
            "Earlier versions of the files, in git and in backups.",
            *(_LEAVES[system] for system in systems if system in _LEAVES),
        ],
        **SCRIPT_COMMANDS,
    )
    scripts = whole_file_scripts(("edit_files", "entry_cuts"), job.plan_id, files, targets)
    yield Rendered(method, scripts)


def _warnings(cutter: "_Cutter", rows: list[Row], targets: list[Row]) -> list[str]:
    warnings = []
    also = {each for target in targets for each in target["also"]}
    if also:
        warnings.append(
            f"With them go {counted(len(also), 'other record')}, listed under `also` in "
            "targets.jsonl: a topic's front matter and index line, an entity's observations and "
            "relations, or the same entry under a link's name."
        )
    removed = {(row["container"], row["content_sha256"]) for row in rows}
    twins = sum(
        (row["container"], row["content_sha256"]) in removed
        for memory_id, row in cutter.records.items()
        if memory_id not in cutter.selected and memory_id not in also
        if cutter.files[row["container"]].layout == "blocks"
    )
    if twins:
        warnings.append(
            f"The same text stays in the same file, in {counted(twins, 'record')} not selected."
        )
    if shared := sum("shares_index_line" in cutter.options(row) for row in rows if _is_topic(row)):
        warnings.append(
            f"An index line that also links to other topics stays, for {counted(shared, 'topic')}."
        )
    return warnings


def _is_topic(row: Row) -> bool:
    return bool(row["kind"] == "topic")


class _Cutter:
    """Knows the records of the selected files, of their indexes, and of links to either."""

    def __init__(self, job: Job) -> None:
        self.selected = set(job.targets["memory_id"])
        self._recipes = job.snapshot.manifest.recipes
        locator = Locator(job.snapshot.manifest)
        self.files: dict[str, Located] = {}
        self._names: dict[str, list[str]] = defaultdict(list)
        for name, recipe in self._recipes.items():
            if recipe.kind != "file":
                continue
            path, layout = recipe.options["path"], recipe.options["layout"]
            if layout == "mcp":
                file = locator.alone(path, layout, self._real(name))
            else:
                file = locator.in_folder(name, path, layout)
            if file:
                self.files[name] = file
                self._names[self._real(name)].append(name)
        indexes = [recipe.options.get("index_name") for recipe in job.recipes.values()]
        wanted = {
            alias
            for name in self.files.keys() & {*job.recipes, *indexes}
            for alias in self._names[self._real(name)]
        }
        rows = job.snapshot.rows(_RECORDS, containers=sorted(wanted)) if wanted else []
        self.records = {row["memory_id"]: row for row in rows}
        # By file and line, with line 0 for the whole file; and by file and entity.
        self._at: dict[tuple[str, int | str], list[Row]] = defaultdict(list)
        for row in rows:
            name, first = self._file_name(row["container"]), position_of(row["locator"])
            places: set[int | str] = {0}
            if self.files[name].layout == "mcp":
                key = [part["value"] for part in row["native_key"]]
                places = {key[0], key[-1]} if row["kind"] == "relation" else {key[0]}
            elif self.files[row["container"]].layout != "whole":
                places.update(range(first, first + (row["breaks"] or 0) + 1))
            for place in places:
                self._at[name, place].append(row)

    def options(self, row: Row) -> dict[str, str]:
        return self._recipes[row["container"]].options

    def target(self, row: Row) -> Row:
        cuts, companions = self._cuts(row)
        also = {each["memory_id"] for each in companions} - self.selected
        return {"memory_id": row["memory_id"], "cuts": cuts, "also": sorted(map(mask, also))}

    def _cuts(self, row: Row) -> tuple[list[Row], list[Row]]:
        name, line = self._file_name(row["container"]), position_of(row["locator"])
        options = self.options(row)
        if options["layout"] == "mcp":
            return self._graph_cuts(name, row)
        if row["kind"] == "front-matter" and "front_matter_lines" in options:
            return _line_cuts(name, options["front_matter_lines"]), []
        if options["layout"] != "whole":
            last = line + (row["breaks"] or 0)
            return [{"file": name, "line": line, "last": last}], self._at[name, line]
        cuts, companions = [{"file": name}], list(self._at[name, 0])
        if "index_lines" in options and options["index_name"] in self.files:
            index = self._file_name(options["index_name"])
            for cut in _line_cuts(index, options["index_lines"]):
                cuts.append(cut)
                companions += self._at[index, cut["line"]]
        return cuts, companions

    def _graph_cuts(self, name: str, row: Row) -> tuple[list[Row], list[Row]]:
        """As with the server's own delete_entities, an entity takes its relations along."""
        related = self._at[name, row["native_key"][0]["value"]] if row["kind"] == "entity" else []
        related = [
            each
            for each in related
            if each["kind"] == "relation" or each["locator"] == row["locator"]
        ]
        cuts = [
            {"file": name, "line": position_of(each["locator"]), "digest": each["native_id"][-12:]}
            for each in [row, *(each for each in related if each["kind"] == "relation")]
        ]
        return cuts, related

    def _real(self, name: str) -> str:
        options = self._recipes[name].options
        return options.get("real_path", options["path"])

    def _file_name(self, container: str) -> str:
        """One name for a file and the links to it, so that it is edited once."""
        return self._names[self._real(container)][0]


def _line_cuts(name: str, lines: str) -> list[Row]:
    return [{"file": name, "line": line, "last": line} for line in map(int, lines.split(","))]
