"""Reads all that agents load or run from a folder, by the file rules of every system.

That is the files which a rule fits, the rest of each skill, and the files that those name.
"""

import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from memaudit.connectors.files import skills
from memaudit.connectors.files.entries import Record, read_by_rule
from memaudit.connectors.files.folder import Folder, TextFile
from memaudit.connectors.files.homes import is_file, is_folder, opening
from memaudit.connectors.files.references import SCRIPT_ENDINGS, Resolver, imports_in, scripts_in
from memaudit.connectors.files.settings import Settings, SettingsError
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Workspace
from memaudit.snapshot.manifest import HashedFile, Store
from memaudit.store.file_rules import NOTE, FileRule, Fit

IMPORTED = FileRule(globs=["*"], kind="instructions")
SCRIPT = FileRule(globs=["*"], kind="script", entries="whole")
SKILL = FileRule(globs=["*"], kind="skill", entries="whole")

_KEYS = re.compile(r"(?:^|/)(?:\.(?:ssh|aws|gnupg|kube)/|\.env\b[^/]*\Z|[^/]*\.(?:pem|key)\Z)")


class LoadedFiles:
    """`fits` has the files that were read, each with its rule."""

    def __init__(self, folder: Folder, workspace: Workspace, intake: Intake) -> None:
        self.fits: dict[Path, Fit] = {}
        self.resolver = Resolver(folder.root, workspace.is_home)
        self._folder, self._workspace, self._intake = folder, workspace, intake
        self._rules = workspace.file_rules
        self._top = folder.root.resolve().name
        self._followed: set[Path] = set()
        self._met: set[str] = set()
        self._named: deque[tuple[Path, Fit]] = deque()

    def fit(self, path: Path, known_as: str | None = None) -> Fit | None:
        """It need not exist."""
        return self.fits.get(path) or self._rules.fit(known_as or self._known_as(path))

    def leads_to_any(self, folder: Path) -> bool:
        return bool(self._rules.loaded.leads_to(self._known_as(folder)))

    def find(
        self, start: Path, known_as: str | None = None, leave: Collection[Path] = ()
    ) -> Iterator[tuple[Path, Fit]]:
        """Agents' folders and skills are often installed as links, so those are entered."""
        top, globs = known_as or self._known_as(start), self._rules.loaded
        for path in self._folder.walk(start, globs, known_as=top, leave=leave):
            name = f"{top}/{path.relative_to(start).as_posix()}"
            if not is_folder(path):
                if (fit := self._rules.fit(name)) and fit.rule.kind != NOTE:
                    yield path, fit
            elif globs.leads_to(name) and self._folder.is_safe(path):
                target = path.resolve()
                if target not in self._followed and not path.parent.resolve().is_relative_to(
                    target
                ):
                    self._followed.add(target)
                    yield from self.find(path, name, leave)

    def read(self, found: Iterable[tuple[Path, Fit]]) -> Iterator[Record]:
        """Leaves out what any connector has read already."""
        self._met |= self._intake.files_seen
        files = dict(found)
        for manifest in list(filter(skills.is_manifest, files)):
            for path in self._skill_files(manifest):
                fit = files.get(path)
                is_kept = fit and (fit.rule.kind == "skill" or fit.rule.entries == "settings")
                files[path] = fit if fit and is_kept else Fit(SKILL, files[manifest].system)
        yield from self.read_plainly(files.items())

    def read_plainly(self, found: Iterable[tuple[Path, Fit]]) -> Iterator[Record]:
        """As `read`, for files that are no part of a skill."""
        for path, fit in found:
            yield from self._read(path, fit)
        while self._named:
            yield from self._read(*self._named.popleft())

    def stores(self, reader: str, location: Path) -> list[Store]:
        """One for each system whose files were read. Those of no one product are the reader's."""
        owners = {self._folder.name(path): fit.system for path, fit in self.fits.items()}
        files: dict[str, list[HashedFile]] = {}
        for file in self._folder.hashed:
            files.setdefault(owners.get(file.path) or reader, []).append(file)
        return [
            Store(location=str(location.absolute()), system=system, driver="files", files=own)
            for system, own in sorted(files.items(), key=lambda each: (each[0] != reader, each[0]))
        ]

    def _known_as(self, path: Path) -> str:
        return Path(self._top, path.relative_to(self._folder.root)).as_posix()

    def _skill_files(self, manifest: Path) -> list[Path]:
        if not self._folder.is_plain_file(manifest):
            return []
        paths = [path for path in skills.files_of(manifest, self._folder) if not is_folder(path)]
        if len(paths) > skills.MAX_FILES:
            reason = f"a skill of more than {skills.MAX_FILES:,} files was read only in part"
            self._intake.unread(manifest.resolve(), reason, loadable=True)
        return paths[: skills.MAX_FILES]

    def _read(self, path: Path, fit: Fit) -> Iterator[Record]:
        place = os.path.join(os.path.realpath(path.parent), path.name)  # noqa: PTH118
        if place in self._met:
            return
        self._met.add(place)
        self.fits[path] = fit

        def follow(file: TextFile) -> None:
            if fit.rule.kind == "instructions":
                for written in imports_in(file.content):
                    self._follow(written, path, [path.parent], Fit(IMPORTED, fit.system))
            elif fit.rule.entries == "settings":
                self._follow_settings(file, path, fit)

        yield from read_by_rule(self._folder, self._intake, path, fit.rule, follow)

    def _follow_settings(self, file: TextFile, path: Path, fit: Fit) -> None:
        # A relative path may start at the file, at its plug-in, or at the project above either.
        bases = list(path.absolute().parents[:3])
        try:
            settings = Settings(file.name, file.content)
            for keys in fit.rule.loads:
                for written in settings.strings_at(keys):
                    self._follow(written, path, bases, Fit(IMPORTED, fit.system))
            for kind, entry in settings.entries(fit.rule.keys):
                for written in scripts_in(entry.text) if kind in ("hook", "server") else ():
                    script = Fit(SCRIPT, fit.system)
                    self._follow(written, path, bases, script, is_needed=kind == "hook")
        except SettingsError:
            return  # Reading its records has listed it.

    def _follow(
        self, written: str, origin: Path, bases: list[Path], fit: Fit, *, is_needed: bool = True
    ) -> None:
        """A server is a program like any other, so one that lies outside fails no audit."""
        places = self.resolver.places(written, origin, bases)
        if not places and (fit.rule is not SCRIPT or written.endswith(SCRIPT_ENDINGS)):
            reason = f"{self._folder.name(origin)} names it, but it is outside the given folder"
            self._intake.unread(written, reason, loadable=is_needed)
        for path in filter(is_file, places):
            own, real = self.fit(path), path.resolve()
            if own and own.rule.entries == "settings":
                self._named.append((path, own))
            elif real.name in self._workspace.credentials or _KEYS.search(real.as_posix()):
                reason = f"{self._folder.name(origin)} names a credentials file, which was not read"
                self._intake.unread(real, reason, loadable=True)
            elif fit.rule is not SCRIPT or path.suffix or self._has_shebang(path):
                self._named.append((path, fit))

    def _has_shebang(self, path: Path) -> bool:
        return self._folder.is_plain_file(path) and opening(path.resolve(), 2) == b"#!"
