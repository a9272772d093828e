"""Writes a copy of an export without the plan's rows. The original is only read."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memaudit.plans.scripts import export_cuts, runner, spans, whole_files
else:
    import export_cuts
    import runner
    import spans
    import whole_files

_ENDINGS = re.compile(r"(?i)(?:\.\w+)?(?:\.(?:gz|gzip|bz2|xz|zst|zstd|zip))?$")


def main(*, undo: bool = False) -> int:
    return whole_files.main(remove_copies if undo else write_copies, has_output=not undo)


def write_copies(run: whole_files.Run) -> Iterator[whole_files.Outcome]:
    by_file = defaultdict(list)
    for target in run.targets():
        by_file[target["file"]].append(target)
    for name, rows in by_file.items():
        try:
            outcome = _write_copy(run, name, rows)
        except spans.RefusalError as why:
            outcome = f"refused: {name!a}: {why}"
        yield from ((row["memory_id"], outcome) for row in rows)


def remove_copies(run: whole_files.Run) -> Iterator[whole_files.Outcome]:
    is_complete = True
    for name, entry in {each["copy"]: each for each in run.saved_entries()}.items():
        copy, original = Path(name), Path(entry["original"])
        if not copy.exists():
            yield name, "already removed"
        elif whole_files.digest(whole_files.read(copy)) != entry["sha256"]:
            is_complete = False
            yield name, "refused: the copy has changed since it was written"
        elif whole_files.digest(whole_files.read(original)) != run.files[entry["file"]]["sha256"]:
            is_complete = False
            yield name, "refused: the original is gone or has changed, so the copy was kept"
        else:
            if run.apply:
                copy.unlink()
            yield name, "removed" if run.apply else "to remove"
    if run.apply and is_complete:
        run.saved.unlink(missing_ok=True)


def _write_copy(run: whole_files.Run, name: str, rows: list[dict[str, Any]]) -> str:
    path, file = run.path(name), run.files[name]
    raw = whole_files.read(path)
    if raw is None or whole_files.digest(raw) != file["sha256"]:
        raise spans.RefusalError("the file is gone" if raw is None else whole_files.CHANGED)
    cleaned = _repacked(
        raw, lambda plain: export_cuts.without(plain, file["encoding"], file["layout"], rows)
    )
    copy = _destination(run, path, file["path"])
    if (existing := whole_files.read(copy)) not in (None, cleaned):
        raise spans.RefusalError(f"{str(copy)!a} exists. Name another with --output")
    print(f"The cleaned copy {'is' if run.apply else 'would be'} {str(copy)!a}")
    if existing is not None:
        return "already left out"
    if not run.apply:
        return "to leave out"
    entry = {"file": name, "original": str(path), "copy": str(copy.absolute())}
    runner.append(run.saved, [entry | {"sha256": whole_files.digest(cleaned)}])
    copy.parent.mkdir(parents=True, exist_ok=True)
    whole_files.write(copy, cleaned, whole_files.access_of(path))
    return "left out"


def _destination(run: whole_files.Run, path: Path, relative: str) -> Path:
    if run.output is None:
        return path.with_name(_ENDINGS.sub(r".cleaned\g<0>", path.name, count=1))
    return run.output / relative if run.output.is_dir() or len(run.files) > 1 else run.output


def _repacked(raw: bytes, clean: Callable[[bytes], bytes]) -> bytes:
    """Packed as it was. The same input gives the same bytes, so a second run knows its own copy."""
    if raw.startswith(b"\x1f\x8b"):
        return gzip.compress(clean(gzip.decompress(raw)), 6, mtime=0)
    if re.match(rb"BZh[1-9](?:1AY&SY|\x17rE8P)", raw):
        return bz2.compress(clean(bz2.decompress(raw)))
    if raw.startswith(b"\xfd7zXZ\0"):
        return lzma.compress(clean(lzma.decompress(raw)))
    if re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", raw):
        pa = export_cuts.pyarrow("zstd")
        plain = pa.CompressedInputStream(pa.BufferReader(raw), "zstd").read()
        return bytes(pa.compress(clean(plain), "zstd"))
    if raw.startswith(b"PK\x03\x04"):
        return _rezipped(raw, clean)
    return clean(raw)


def _rezipped(raw: bytes, clean: Callable[[bytes], bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(raw)) as source, zipfile.ZipFile(packed, "w") as copy:
        for member in source.infolist():
            if not re.search(r"/$|^__MACOSX/|(^|/)\.DS_Store$", member.filename):
                copy.writestr(member, clean(source.read(member)))
    return packed.getvalue()
