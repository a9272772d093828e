"""Reads a zip file that anybody may have made. Nothing here writes a file by a member's name."""

import hashlib
import io
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO

from memaudit.errors import MemauditError

MAX_MEMBERS = 10_000
MAX_NAME_BYTES = 500
# `seal` does not compress, so this only leaves room for a bag that was zipped again.
MAX_GROWTH, GROWTH_ALLOWANCE = 10, 64 * 2**20
CHUNK = 2**20

_MAX_DIRECTORY_BYTES = 8 * 2**20
_LOCAL_HEADER_BYTES = 30
_ENCRYPTED = 0x1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)
# Windows takes \ and : for parts of a path. BagIt tools disagree on how to spell % in a manifest.
_UNFIT = re.compile(r"[\x00-\x1f\x7f\\:%\ud800-\udfff]")


class RefusedError(MemauditError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} is not a sound sealed case: {reason}. Ask for it again.")
        self.reason = reason


def is_fit_name(name: str) -> bool:
    """Whether it is a plain relative path, which means the same to every system and tool."""
    return (
        not _UNFIT.search(name)
        and len(name.encode()) <= MAX_NAME_BYTES
        and all(part.strip(". ") and part == part.rstrip() for part in name.split("/"))
    )


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Refuses, from the directory alone, an archive that is unsafe to unpack."""
    with _ShortReads(io.FileIO(path)) as file:
        try:
            archive = zipfile.ZipFile(file)
        except _TooLongError:
            raise RefusedError(path, f"it has more than {MAX_MEMBERS:,} members") from None
        except (*_DAMAGE, OSError):
            raise RefusedError(path, "it is not a zip file, or is cut short") from None
        with archive:
            if reason := _danger(archive.infolist(), path.stat().st_size):
                raise RefusedError(path, reason)
            yield archive


def hash_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, copy: IO[bytes] | None = None
) -> str | None:
    """None if it is damaged. zipfile yields no more than the size that the directory declares."""
    digest, size = hashlib.sha256(), 0
    try:
        with archive.open(member) as content:
            while chunk := content.read(CHUNK):
                digest.update(chunk)
                size += len(chunk)
                if copy:
                    copy.write(chunk)
    except _DAMAGE:
        return None
    return digest.hexdigest() if size == member.file_size else None


class _TooLongError(Exception):
    pass


class _ShortReads(io.BufferedReader):
    """zipfile reads the directory in one piece, and makes an object of every entry in it."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_DIRECTORY_BYTES:
            raise _TooLongError
        return super().read(size)


def _danger(members: Sequence[zipfile.ZipInfo], size: int) -> str | None:
    if len(members) > MAX_MEMBERS:
        return f"it has more than {MAX_MEMBERS:,} members"
    for member in members:
        if fault := _fault_of(member):
            return f"its member {member.orig_filename[:100]!a} {fault}"
    spans = sorted(
        (each.header_offset, _LOCAL_HEADER_BYTES + len(each.filename) + each.compress_size)
        for each in members
    )
    edges = pairwise([(0, 0), *spans, (size, 0)])
    if any(start + length > following for (start, length), (following, _) in edges):
        return "its members overlap, or claim more bytes than it has"
    if sum(each.file_size for each in members) > MAX_GROWTH * size + GROWTH_ALLOWANCE:
        return f"it would unpack to more than {MAX_GROWTH} times its size"
    return None


def _fault_of(member: zipfile.ZipInfo) -> str | None:
    if not is_fit_name(member.orig_filename.removesuffix("/")):
        return "has an unsafe name"
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return "is a link or a device"
    if member.flag_bits & _ENCRYPTED:
        return "is encrypted"
    # zipfile puts no bound on what one read of bzip2 or LZMA unpacks to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed by another method than deflate"
    is_stored = member.compress_type == zipfile.ZIP_STORED
    if (is_stored and member.file_size != member.compress_size) or (
        member.is_dir() and member.file_size
    ):
        return "has a false size"
    return None
