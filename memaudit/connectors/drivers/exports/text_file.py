"""A text export, transcoded to UTF-8 if need be, and memory-mapped."""

import codecs
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from memaudit.connectors.drivers.exports.export import BATCH_BYTES, Export
from memaudit.errors import MemauditError
from memaudit.text.encoding import encoding_of, is_cp1252
from memaudit.text.mojibake import AS_WINDOWS

SAMPLE_BYTES = 2**18

_PREAMBLE = re.compile(rb"(?:\s*+(?://|#|```)[^\n]*+\n)++(?=\s*[\[{])")
_ZERO_RUN = bytes(64)


class Utf8File:
    """`sample` is the text's beginning, which lies `start` bytes into the file."""

    def __init__(self, path: Path, export: Export, encoding: str | None) -> None:
        self.is_truncated = False
        self.sample, self.start = b"", 0
        self._path, self._export = path, export
        self._take_sample(skip_bom=False)
        detected = encoding_of(self.sample)
        self._known = encoding if detected == "utf-8" else detected
        if self._known and (codec := _codec(self._known)) != "utf-8":
            self._convert(codec)
            export.notices.append(f"read as {codec}. Byte offsets count its UTF-8 form.")
        self._take_sample()

    def assume_code_page_unless_utf8(self) -> None:
        """The first block that is not ASCII decides."""
        if self._known:
            return
        sample = next((block for block in self._blocks() if not block.isascii()), None)
        if sample and is_cp1252(sample):
            self._convert("cp1252", AS_WINDOWS)
            self._take_sample()
            self._export.notices.append(
                "not Unicode, so it was read as Windows-1252. Name another with --encoding."
            )

    def skip_preamble(self) -> None:
        """Pass over comments, or the opening of a code fence, above JSON."""
        if preamble := _PREAMBLE.match(self.sample):
            self._export.unparsed(1, self.start, preamble[0].strip(), "title rows")
            self._export.notices.append("the lines above the JSON were skipped.")
            self.start += preamble.end()
            self.sample = self.sample[preamble.end() :]

    def first_zero_run(self) -> int | None:
        """The offset of zeros that a crash left in place of records. The rest may still parse."""
        for number, block in enumerate(self._blocks()):
            if (found := block.find(_ZERO_RUN)) >= 0:
                return number * BATCH_BYTES + found
        return None

    @contextmanager
    def mapped(self) -> Iterator[mmap.mmap]:
        with (
            self._path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            yield data

    def _take_sample(self, skip_bom: bool = True) -> None:
        with self._path.open("rb") as file:
            raw = self.sample = file.read(SAMPLE_BYTES)
        while skip_bom and self.sample.startswith(codecs.BOM_UTF8):
            self.sample = self.sample.removeprefix(codecs.BOM_UTF8)
        self.start = len(raw) - len(self.sample)

    def _blocks(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            yield from iter(partial(file.read, BATCH_BYTES), b"")

    def _convert(self, encoding: str, errors: str = "replace") -> None:
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        converted = self._export.folder / "converted"
        try:
            with converted.open("wb") as target:
                for block in self._blocks():
                    target.write(decoder.decode(block).encode(errors="surrogatepass"))
            self.is_truncated = bool(decoder.decode(b"", final=True))
        except UnicodeError:
            raise MemauditError(
                f"{self._export.name} is not {encoding}. Name another with --encoding."
            ) from None
        self._path, self._export.saved_as = converted, encoding


def release_pages(data: mmap.mmap) -> None:
    """Drop the pages that were read, so that resident memory does not grow with the file."""
    if hasattr(mmap, "MADV_DONTNEED"):
        data.madvise(mmap.MADV_DONTNEED)


def chunks(data: mmap.mmap, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """A span of any length, as overlapping chunks with their offsets."""
    for offset in range(start, end, BATCH_BYTES):
        yield offset, data[offset : min(end, offset + BATCH_BYTES + 2**12)]


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise MemauditError(
            f"--encoding {encoding} is not known. Try utf-8, cp1252, cp1251 or shift_jis."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
