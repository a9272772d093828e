"""What the scripts that work on whole files share: flags, paths, atomic writes and the summary."""

from __future__ import annotations

import argparse
import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memaudit.plans.scripts import runner, spans
else:
    import runner
    import spans

Json = dict[str, Any]
Outcome = tuple[str, str]

CHANGED = "the file has changed since the snapshot"


class Run:
    """The plan's settings and the command line."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        settings = runner.settings_with(arguments)
        self.files: dict[str, Json] = settings["files"]
        self.apply: bool = arguments.apply
        self.erases = bool(settings.get("erase"))
        self.output: Path | None = getattr(arguments, "output", None)
        self.saved: Path = arguments.saved or runner.default_saved(settings)
        self.folder = Path(arguments.store or settings["location"])
        if not self.folder.exists():
            raise spans.RefusalError(f"{self.folder} does not exist. Name the store with --store")
        if not self.folder.is_dir():
            if len(self.files) > 1:
                raise spans.RefusalError(
                    f"--store must stand for the folder {settings['location']}"
                )
            given = self.folder.resolve()
            self.folder = given.parent
            for file in self.files.values():
                file.update(path=given.name, inside=".")
        for path in filter(None, (self.saved, self.output)):
            if path.resolve().is_relative_to(runner.PLAN):
                raise spans.RefusalError(
                    f"{path} may hold secrets, so it must lie outside the plan"
                )

    def targets(self) -> list[Json]:
        return list(runner.lines(runner.PLAN / "targets.jsonl"))

    def saved_entries(self) -> list[Json]:
        return (
            [entry for _, entry in runner.saved_entries(self.saved)] if self.saved.exists() else []
        )

    def path(self, name: str) -> Path:
        file = self.files[name]
        real = Path(os.path.realpath(self.folder / file["path"]))
        if not real.is_relative_to(os.path.realpath(self.folder / file["inside"])):
            raise spans.RefusalError("a link leads out of the store's folder")
        return real


def main(step: Callable[[Run], Iterable[Outcome]], *, has_output: bool = False) -> int:
    parser = runner.command_line(
        "what stands for the `location` in store.json, or its one file",
        "Exit status: 0 done, 1 something was refused, 2 could not run.",
    )
    if has_output:
        parser.add_argument("--output", type=Path, help="the copy's name, or a folder for it")
    counts: Counter[str] = Counter()
    try:
        run = Run(parser.parse_args())
        for subject, outcome in step(run):
            if outcome.startswith("refused"):
                print(f"{subject!a} {outcome}")
            counts[outcome.partition(":")[0]] += 1
    except Exception as error:
        return runner.stopped(error)
    runner.summarise(counts, apply=run.apply)
    if run.apply and run.saved.exists() and not run.erases:
        print(f"A rollback needs {run.saved}.")
    return 1 if counts["refused"] else 0


def read(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not path.is_file():
        raise spans.RefusalError("it is not a plain file")
    try:
        return path.read_bytes()
    except OSError as error:
        raise spans.RefusalError(f"the file could not be read: {error.strerror}") from None


def digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def access_of(path: Path) -> Json:
    status = path.stat()
    return {"mode": status.st_mode & 0o7777, "owner": [status.st_uid, status.st_gid]}


def hand_over(file: int | str, access: Json) -> None:
    """If root runs this, the agent must still be able to open its own file."""
    with suppress(PermissionError, AttributeError):
        os.chown(file, *access["owner"])


def write(path: Path, content: bytes, access: Json) -> None:
    """A reader sees the old file or the new one, never a part."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".memaudit-")
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
            hand_over(descriptor, access)
        temporary.chmod(access["mode"])
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
