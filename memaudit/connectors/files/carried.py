"""The text of the documents and archives that a skill carries. Nothing is unpacked to disk."""

import bz2
import gzip
import html
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.files.folder import as_utf8

MAX_MEMBERS, MAX_NESTING = 1000, 4
SNIFFED_BYTES = 8192

_FORM = re.compile(
    rb"(?P<zip>PK\x03\x04)|(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<tar>.{257}ustar[\0 ])|(?P<pdf>%PDF-)|(?P<office>\xd0\xcf\x11\xe0)"
    rb"|(?P<archive>7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd)"
    rb"|(?P<program>\x7fELF|MZ.\0|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|.[\x0d\x0e]\r\n.\0{3})",
    re.DOTALL,
)
_STREAMS: dict[str, Callable[[BytesIO], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
}
_UNREAD = {
    "pdf": "a PDF",
    "office": "an older office document",
    "archive": "a 7z, RAR or zstd archive",
    "program": "a compiled program",
}
_DAMAGE = (
    *(OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError),
    *(zipfile.BadZipFile, tarfile.TarError),
)
_OFFICE_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_PARAGRAPH_END = re.compile(r"</(?:\w+:)?(?:p|h|si|row)>|<(?:\w+:)?br\b[^<>]*>")


class _TooMuchError(Exception):
    pass


def has_packed_form(start: bytes) -> bool:
    return _FORM.match(start) is not None


class Carried:
    """`text` is what could be read, and `gap` says why that is not all. A picture has neither."""

    def __init__(self, raw: bytes) -> None:
        self.gap: str | None = None
        self._bytes_left, self._members_left = MAX_RECORD_BYTES, MAX_MEMBERS
        texts: list[bytes] = []
        try:
            texts.extend(self._texts(b"", raw, 0))
        except _TooMuchError as limit:
            self.gap = f"an archive with {limit} was read only in part"
        self.text = b"\n\n".join(texts)[:MAX_RECORD_BYTES]

    def _texts(
        self, name: bytes, raw: bytes, depth: int, *, is_office: bool = False
    ) -> Iterator[bytes]:
        form = found.lastgroup if (found := _FORM.match(raw)) else None
        if form is None:
            if is_office and name.endswith((b".xml", b".rels")):
                yield from filter(None, [_prose(raw)])
            elif b"\0" not in (text := as_utf8(raw))[:SNIFFED_BYTES] or text.startswith(b"#!"):
                yield (name + b"\n" + text).strip()
        elif form in _UNREAD:
            self.gap = f"{_UNREAD[form]} cannot be scanned"
        elif depth == MAX_NESTING:
            raise _TooMuchError(f"more than {MAX_NESTING} layers")
        else:
            try:
                yield from self._members(form, name, BytesIO(raw), depth + 1)
            except _DAMAGE:
                self.gap = "a damaged or encrypted archive cannot be scanned"

    def _members(self, form: str, name: bytes, packed: BytesIO, depth: int) -> Iterator[bytes]:
        if form == "zip":
            with zipfile.ZipFile(packed) as archive:
                is_office = not _OFFICE_PARTS.isdisjoint(archive.namelist())
                for member in archive.infolist():
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise ValueError  # zipfile unpacks the others without a bound on memory.
                    raw = self._take(archive.open(member))
                    yield from self._texts(_spelt(member.filename), raw, depth, is_office=is_office)
        elif form == "tar":
            with tarfile.open(fileobj=packed, mode="r:") as tar:
                for entry in tar:
                    raw = self._take(tar.extractfile(entry) if entry.isfile() else BytesIO())
                    yield from self._texts(_spelt(entry.name), raw, depth)
        else:
            yield from self._texts(name, self._take(_STREAMS[form](packed)), depth)

    def _take(self, stream: Any) -> bytes:
        with stream:
            raw: bytes = stream.read(self._bytes_left + 1)
        self._bytes_left -= len(raw)
        self._members_left -= 1
        if self._bytes_left < 0:
            raise _TooMuchError(f"more than {MAX_RECORD_BYTES // 2**20} MiB")
        if self._members_left < 0:
            raise _TooMuchError(f"more than {MAX_MEMBERS:,} files")
        return raw


def _spelt(name: str) -> bytes:
    return name.encode(errors="backslashreplace")


def _prose(part: bytes) -> bytes:
    """A word processor splits a sentence, and even a word, over many elements."""
    markup = _PARAGRAPH_END.sub("\n", as_utf8(part).decode(errors="replace"))
    return html.unescape(re.sub(r"<(?!!)[^<>]*>", "", markup)).strip().encode(errors="replace")
