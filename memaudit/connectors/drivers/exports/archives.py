"""Decompresses an export into scratch, up to a size limit."""

import bz2
import gzip
import lzma
import os
import re
import zipfile
import zlib
from contextlib import ExitStack
from io import BufferedIOBase
from pathlib import Path, PurePath
from typing import IO

import pyarrow as pa

from memaudit.errors import MemauditError, first_line

# Whichever allows more. Real exports shrink 3 to 50 times.
ALWAYS_ALLOWED_BYTES, MAX_RATIO = 256 * 2**20, 500
WORKBOOK_PART = "xl/workbook.xml"

_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<zip>PK\x03\x04)"
)
_ENDINGS = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip")
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)


def unpack(path: Path, folder: Path) -> tuple[Path, PurePath]:
    """The decompressed file, and its name without the archive suffix."""
    with path.open("rb") as file:
        magic = _MAGIC.match(file.read(16))
    name = PurePath(os.fsencode(path.name).decode(errors="replace"))
    if not magic:
        return path, name
    if name.suffix.lower() in _ENDINGS:
        name = PurePath(name.stem)
    limit = size_limit(path)
    plain = folder / "unpacked"
    try:
        with ExitStack() as stack, plain.open("wb") as target:
            packed, member = _opened(path, magic.lastgroup, stack)
            while block := packed.read(2**20):
                if target.tell() + len(block) > limit:
                    raise too_large(path)
                target.write(block)
    except MemauditError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        raise MemauditError(
            f"{path} could not be unpacked as {magic.lastgroup}: {first_line(error)}. "
            "If it is truncated or damaged, copy or export it again."
        ) from None
    return plain, member or name


def size_limit(path: Path) -> int:
    return max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * path.stat().st_size)


def too_large(path: Path) -> MemauditError:
    return MemauditError(
        f"{path} unpacks to more than {MAX_RATIO} times its size. "
        "If you trust it, unpack it or save it as CSV yourself, and give the result."
    )


def peek(path: Path, size: int) -> bytes:
    """The first bytes of the decompressed file. Empty if it cannot be read."""
    try:
        with ExitStack() as stack, path.open("rb") as file:
            head = file.read(size)
            magic = _MAGIC.match(head)
            return _opened(path, magic.lastgroup, stack)[0].read(size) if magic else head
    except (*_DAMAGE, zipfile.BadZipFile, MemauditError):
        return b""


def _opened(
    path: Path, kind: str | None, stack: ExitStack
) -> tuple[IO[bytes] | BufferedIOBase, PurePath | None]:
    """The decompressed stream, and its name if the archive gives one."""
    if kind != "zip":
        return stack.enter_context(_stream(stack.enter_context(path.open("rb")), kind)), None
    archive = stack.enter_context(zipfile.ZipFile(path))
    member = _only_member(archive, path)
    return stack.enter_context(archive.open(member)), PurePath(PurePath(member.filename).name)


def _stream(file: IO[bytes], kind: str | None) -> BufferedIOBase:
    if kind == "gzip":
        return gzip.GzipFile(fileobj=file)
    if kind == "bzip2":
        return bz2.BZ2File(file)
    if kind == "xz":
        return lzma.LZMAFile(file)
    stream: BufferedIOBase = pa.CompressedInputStream(file, "zstd")
    return stream


def _only_member(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    if {"xl/workbook.bin", "content.xml"} & set(archive.namelist()):
        raise MemauditError(f"{path} is an office document. Save it as .xlsx or CSV UTF-8.")
    members = [
        member
        for member in archive.infolist()
        if not (member.is_dir() or re.search(r"^__MACOSX/|(^|/)\.DS_Store$", member.filename))
    ]
    if len(members) != 1:
        raise MemauditError(f"{path} holds {len(members)} files. Unpack it, and give the result.")
    if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other methods without a bound on memory.
        raise MemauditError(f"{path} is not a plain zip. Unpack it, and give the result.")
    return members[0]
