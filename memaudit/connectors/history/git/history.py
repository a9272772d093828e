"""Turns commits into writes, and the entries that they no longer hold into residue."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from memaudit.connectors.files.entries import Record, cut_up
from memaudit.connectors.files.folder import Folder, TextFile, as_utf8
from memaudit.connectors.history.git.commits import Change, Commit, FilePath, Walk
from memaudit.connectors.history.git.repository import (
    Repository,
    UnreadableError,
    opened,
    work_tree,
)
from memaudit.connectors.history.transcripts import History, Moment
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest, encoded, instant
from memaudit.snapshot.manifest import Recipe
from memaudit.snapshot.recipes import FileRecipe, SettingsRecipe

MAX_WRITES = 200_000

# Cuts an old version of a file into records, as the connector cut today's.
Split = Callable[[TextFile, Recipe], Iterable[Record]]
# A memory's id, and the hash of one of its texts.
_Version = tuple[str, str]


def by_layout(file: TextFile, recipe: Recipe) -> Iterable[Record]:
    kinds = SettingsRecipe.of(recipe).kinds if SettingsRecipe.describes(recipe) else {}
    return cut_up(file, FileRecipe.of(recipe).layout, kinds)


def with_git_history(
    records: Iterable[Record], folder: Folder, intake: Intake, split: Split = by_layout
) -> Iterator[Record]:
    """Pass `records` on, then deliver the history of the files that were read to make them."""
    before = len(folder.hashed)
    live: set[_Version] = set()
    kinds: dict[str, str] = {}
    handoffs = []
    for record in records:
        live.add((record["memory_id"], digest(record["text"])))
        kinds[record["container"]] = record["kind"]
        if record["kind"] == "handoff":
            handoffs.append(record)  # Held back until their age is known.
        else:
            yield record
    names = [file.path for file in folder.hashed[before:] if file.path in intake.recipes]
    ages: dict[str, Record] = {}
    for root, paths in _by_repository(names, folder.root.resolve(), intake).items():
        try:
            with opened(root) as repository:
                files = _Files(repository, root, paths, live, kinds, intake, split)
                if gap := files.read():
                    intake.notices.append(
                        f"The git history of {root} was read only in part: {gap}. "
                        "Some entries may have no write, and some removed text may be missed."
                    )
                ages |= files.ages(handoffs)
        except UnreadableError as error:
            intake.notices.append(f"The git history of {root} was not read: {error}.")
    for record in handoffs:
        yield record | {"extra": record["extra"] | ages.get(record["container"], {})}


def _by_repository(names: list[str], given: Path, intake: Intake) -> dict[Path, dict[str, Path]]:
    """The real path of each file, under the nearest repository at any depth."""
    found: dict[Path, dict[str, Path]] = {}
    nearest = cache(work_tree)
    for name in names:
        recipe = FileRecipe.of(intake.recipes[name])
        path = Path(recipe.path).resolve()
        if given in path.parents and not recipe.is_packed and (root := nearest(path.parent)):
            found.setdefault(root, {})[name] = path
    return found


class _Files:
    """The history of some files of one repository."""

    def __init__(
        self,
        repository: Repository,
        root: Path,
        paths: dict[str, Path],
        live: set[_Version],
        kinds: dict[str, str],
        intake: Intake,
        split: Split,
    ) -> None:
        self._repository, self._live, self._intake, self._split = repository, live, intake, split
        self._kinds = kinds
        self._names: dict[FilePath, list[str]] = {}  # A link gives a file a second name.
        for name, path in paths.items():
            parts = tuple(map(os.fsencode, path.relative_to(root).parts))
            self._names.setdefault(parts, []).append(name)
        self._walk = Walk(repository, list(self._names))
        self._history = History(intake)
        self._versions = lru_cache(64)(self._read_versions)
        self._at_head: dict[str, set[_Version]] = {}
        self._added: list[tuple[Commit, str, _Version, str]] = []
        self._last_changed: dict[str, Commit] = {}
        self._in_residue: set[_Version] = set()

    def read(self) -> str | None:
        """Returns why the history is incomplete, if it is."""
        blobs = self._walk.at_head()
        try:
            for path, blob in blobs.items():
                for name in self._names.get(path, []):
                    self._at_head[name] = set(self._versions(name, blob) or ())
            for commit, change in self._walk.changes():
                for name in self._names.get(change.path, []):
                    self._note(commit, name, change)
        except UnreadableError as error:
            self._walk.gap = str(error)
        self._deliver_writes()
        self._history.flush()
        return self._walk.gap if blobs or self._last_changed else None

    def ages(self, records: list[Record]) -> dict[str, Record]:
        """How far the history has moved on since the files of these records last changed."""
        order, ages = self._walk.sequences(), {}
        for name in {each["container"] for each in records} & self._at_head.keys():
            today = {each["memory_id"] for each in records if each["container"] == name}
            last = self._last_changed.get(name)
            changed_at = instant(last.seconds) if last else None
            ages[name] = {
                "git_changed_at": changed_at and changed_at.isoformat(),
                "git_commits_since": sum(not last or at > order[last.id] for at in order.values()),
                "git_uncommitted": today != {memory_id for memory_id, _ in self._at_head[name]},
            }
        return ages

    def _note(self, commit: Commit, name: str, change: Change) -> None:
        self._last_changed.setdefault(name, commit)
        now = self._versions(name, change.blob)
        parents = [self._versions(name, blob) for blob in change.before]
        known = [each for each in parents if each is not None]
        if now is None or len(known) < len(parents):
            return
        earlier = set[_Version]().union(*known)
        earlier_ids = {memory_id for memory_id, _ in earlier}
        for version in now:
            if version not in earlier:
                if len(self._added) == MAX_WRITES:
                    raise UnreadableError(f"it has more than {MAX_WRITES:,} writes")
                operation = "update" if version[0] in earlier_ids else "add"
                self._added.append((commit, name, version, operation))

    def _read_versions(self, name: str, blob: str | None) -> dict[_Version, None] | None:
        """The entries of one blob, in order. Those that are not live go to residue."""
        if blob is None:
            return {}
        if (raw := self._repository.read(blob, "blob")) is None:
            self._walk.gap = f"a version of {name} is missing, damaged or too large"
            return None
        versions: dict[_Version, None] = {}
        file = TextFile(name, as_utf8(raw), self._intake.now)
        for record in self._split(file, self._intake.recipes[name]):
            self._repository.check_time()
            version = (record["memory_id"], digest(record["text"]))
            versions[version] = None
            if version not in self._live and version not in self._in_residue and record["text"]:
                self._in_residue.add(version)
                moment = Moment(None, None, None, f"{record['locator']} in git blob {blob[:12]}")
                text = encoded(record["text"])
                # Rules weigh a past version as they do the live one.
                extra = {"file_kind": self._kinds.get(name)}
                if under := record["extra"].get("listed_under"):
                    extra["listed_under"] = under
                self._history.residue(
                    text, "git", moment, memory_id=version[0], tier="working", extra=extra
                )
        return versions

    def _deliver_writes(self) -> None:
        order = self._walk.sequences()
        for commit, name, version, operation in sorted(self._added, key=lambda x: order[x[0].id]):
            if version in self._live and version not in self._at_head.get(name, ()):
                continue  # It was removed, and no commit put it back.
            write = {
                "write_id": commit.id,
                "memory_id": version[0],
                "basis": "git",
                "sequence": order[commit.id],
                "written_at": commit.authored_at,
                "operation": operation,
                "decision": "admit",
                "actor_user_id": commit.author,
                "stored_sha256": version[1],
                "locator": f"{name} in commit {commit.id[:12]}",
                "extra": {"committer": commit.committer},
            }
            self._history.add("writes", write)
