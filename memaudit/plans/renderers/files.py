"""A script that takes entries out of memory files. It names lines, so the plan holds no text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from memaudit.plans.models import Method
from memaudit.plans.renderers.base import SCRIPT_COMMANDS, Caveats, Job, Rendered
from memaudit.plans.renderers.file_records import FileRecords, Layout, Layouts, Row
from memaudit.plans.renderers.located import by_hand, whole_file_scripts
from memaudit.plans.renderers.settings import SettingsLayout
from memaudit.snapshot.recipes import SettingsRecipe
from memaudit.text.mask import mask
from memaudit.text.wording import counted

_DOES = (
    "Removes these entries from their files and keeps every other byte. A topic, a script or a "
    "whole skill is deleted, and saved for the rollback. A file that has changed since the "
    "snapshot is refused."
)


def render(layouts: Layouts, caveats: Mapping[str, Caveats], job: Job) -> Iterator[Rendered]:
    records, selected = (
        FileRecords(job, {SettingsRecipe: SettingsLayout, **layouts}),
        set(job.targets["memory_id"]),
    )
    rows = [records.by_id[each] for each in job.targets["memory_id"] if each in records.by_id]
    targets = [_target(row, records, selected) for row in rows]
    if len(rows) < len(job.targets) or not rows:
        yield by_hand(len(job.targets) - len(rows))
    if not rows:
        return
    files = {cut["file"]: records.files[cut["file"]] for each in targets for cut in each["cuts"]}
    own = [caveats[name] for name in sorted({f.system for f in files.values()} & caveats.keys())]
    method = Method(
        does=_DOES,
        rows=len(rows),
        warnings=[
            *_side_effects(records, rows, targets, selected),
            *_layout_warnings(records, rows),
            *(warning for each in own for warning in each.warnings),
        ],
        leaves=[
            "Earlier versions of the files, in git and in backups.",
            *(text for each in own for text in each.leaves),
        ],
        **SCRIPT_COMMANDS,
    )
    scripts = whole_file_scripts(("edit_files", "entry_cuts"), job.plan_id, files, targets)
    yield Rendered(method, scripts)


def _target(row: Row, records: FileRecords, selected: set[str]) -> Row:
    cuts, companions = records.layouts[row["container"]].removal(row, records)
    also = {each["memory_id"] for each in companions} - selected
    return {"memory_id": row["memory_id"], "cuts": cuts, "also": sorted(map(mask, also))}


def _side_effects(
    records: FileRecords, rows: list[Row], targets: list[Row], selected: set[str]
) -> list[str]:
    warnings = []
    also = {each for target in targets for each in target["also"]}
    if also:
        warnings.append(
            f"With them go {counted(len(also), 'other record')}, listed under `also` in "
            "targets.jsonl: the rest of a skill, a topic's front matter and index line, an "
            "entity's observations and relations, or the same entry under a link's name."
        )
    removed = {(row["container"], row["content_sha256"]) for row in rows}
    twins = sum(
        (row["container"], row["content_sha256"]) in removed
        for memory_id, row in records.by_id.items()
        if memory_id not in selected and memory_id not in also
        if records.files[row["container"]].layout == "blocks"
    )
    if twins:
        warnings.append(
            f"The same text stays in the same file, in {counted(twins, 'record')} not selected."
        )
    return warnings


def _layout_warnings(records: FileRecords, rows: list[Row]) -> list[str]:
    by_layout: dict[type[Layout], list[Row]] = defaultdict(list)
    for row in rows:
        by_layout[type(records.layouts[row["container"]])].append(row)
    return [text for layout, own in by_layout.items() for text in layout.warnings(own, records)]
