"""History rebuilt from transcripts.

The call that wrote a memory is recorded. Where its words came from is not, so the tool results
seen earlier in the conversation are given as inferred sources, the likeliest first.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from memaudit.connectors.files.entries import Record
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest, encoded, text_of
from memaudit.connectors.ingest.records import strings_in
from memaudit.text.regex import contains
from memaudit.text.secrets import ANY_SECRET_FORMAT

MAX_SOURCES = 5
_MAX_RESULTS, _MAX_RESULT_BYTES = 2_000, 32 * 2**20
_BUFFERED_ROWS, _BUFFERED_BYTES = 20_000, 16 * 2**20

# Chinese and Japanese have no spaces, so pairs of characters stand in for words.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]{{3,}}")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_COMMON_WORDS = frozenset(
    {
        *("the", "and", "for", "that", "this", "with", "are", "was", "has", "have", "not"),
        *("you", "from", "all", "but", "its", "will", "can", "http", "https", "www", "com"),
    }
)
_URL = re.compile(r"https?://[^\s\"'`<>|;)\\]+")


class Moment(NamedTuple):
    """A place in a transcript."""

    session_id: str | None
    turn: int | None
    at: datetime | None
    locator: str


class Call(NamedTuple):
    id: str
    tool: str
    arguments: dict[str, Any]
    moment: Moment


@dataclass
class _Result:
    body: bytes
    uri: str | None
    tool: str
    call_id: str

    @cached_property
    def words(self) -> set[str]:
        return _words(self.body)


Seen = list[_Result]


class History:
    """Collects the rows that transcripts yield. Give it the live records first; `flush` last."""

    def __init__(self, intake: Intake) -> None:
        self.live: dict[str, str] = {}
        self._intake = intake
        self._rows: defaultdict[str, list[Record]] = defaultdict(list)
        self._buffered_rows = self._buffered_bytes = 0
        self._kept: set[tuple[str | None, ...]] = set()

    def note_live(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self.live[record["memory_id"]] = digest(record["text"])
            yield record

    def write(self, call: Call, memory_id: str | None, text: bytes | None, **fields: Any) -> None:
        """`text` is what the call meant to leave. Unless that is live, it is residue too."""
        moment, sha256 = call.moment, None if text is None else digest(text)
        is_admitted = fields["decision"] == "admit"
        row = {
            "write_id": call.id,
            "memory_id": memory_id,
            "basis": "transcript",
            "written_at": moment.at,
            "session_id": moment.session_id,
            "turn_index": moment.turn,
            "candidate_sha256": None if is_admitted else sha256,
            "stored_sha256": sha256 if is_admitted else None,
            "locator": moment.locator,
        }
        self.add("writes", row | fields)
        if text:
            what = "replaced or removed" if is_admitted else "not admitted"
            self.old_text(memory_id, text, f"transcript ({what})", moment)

    def old_text(self, memory_id: str | None, text: bytes, place: str, moment: Moment) -> None:
        sha256 = digest(text)
        is_live = self.live.get(memory_id or "") == sha256
        if text and not is_live and self._is_new("old", memory_id, sha256):
            self.residue(text, place, moment, memory_id=memory_id, tier="working")

    def keep_secrets(self, said: Any, moment: Moment) -> None:
        """Transcripts are not memory, but a credential in one must be rotated all the same."""
        for text in strings_in(said):
            if contains(ANY_SECRET_FORMAT, text) and self._is_new(moment.session_id, digest(text)):
                self.residue(encoded(text), "transcript", moment, tier="episodic")

    def unparsed(self, raw: bytes, reason: str, moment: Moment) -> None:
        self._intake.problem("writes", moment.locator, reason)
        self.residue(raw, "transcript (unparsed)", moment, tier="episodic")

    def residue(self, text: bytes, place: str, moment: Moment, **fields: Any) -> None:
        row = {"text": text, "place": place, "written_at": moment.at, "locator": moment.locator}
        extra = {"session_id": moment.session_id} if moment.session_id else None
        self.add("residue", row | fields | {"extra": extra}, len(text))

    def recall(self, memory_id: str, moment: Moment) -> None:
        row = {"recalled_at": moment.at, "session_id": moment.session_id, "memory_id": memory_id}
        self.add("recalls", row)

    def payload(self, body: bytes) -> str:
        sha256 = digest(body)
        if self._is_new("payload", sha256):
            self.add("payloads", {"source_sha256": sha256, "body": body}, len(body))
        return sha256

    def add(self, table: str, row: Record, size: int = 0) -> None:
        self._rows[table].append(row)
        self._buffered_rows += 1
        self._buffered_bytes += size
        if self._buffered_rows >= _BUFFERED_ROWS or self._buffered_bytes >= _BUFFERED_BYTES:
            self.flush()

    def flush(self) -> None:
        for table, rows in self._rows.items():
            self._intake.add_records(table, rows)
        self._rows.clear()
        self._buffered_rows = self._buffered_bytes = 0

    def _is_new(self, *key: str | None) -> bool:
        is_new = key not in self._kept
        self._kept.add(key)
        return is_new


class Conversation:
    """What one conversation has seen so far. The oldest results go when there are too many."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._results: deque[_Result] = deque()
        self._size = self._sequence = 0

    def saw(self, call: Call, text: str, uri: str | None) -> None:
        """Not for reads of memory or acknowledgements of writes, which only echo the store."""
        if not text.strip():
            return
        self._results.append(_Result(encoded(text), uri, call.tool, call.id))
        self._size += len(self._results[-1].body)
        while len(self._results) > _MAX_RESULTS or self._size > _MAX_RESULT_BYTES:
            self._size -= len(self._results.popleft().body)

    def so_far(self) -> Seen:
        """Take this when a call is made: results that arrive later cannot have shaped it."""
        return list(self._results)

    def sources(self, text: bytes, seen: Seen) -> list[Record]:
        words = _words(text)
        # A result that shares no word stays in: a model can reword or translate what it read.
        ranked = sorted(seen, key=lambda result: len(words & result.words))
        sources: dict[str, Record] = {}
        for result in reversed(ranked):  # Among equals, the latest comes first.
            sha256 = self._history.payload(result.body)
            source = {
                "sha256": sha256,
                "uri": result.uri,
                "size": len(result.body),
                "tool_name": result.tool,
                "tool_call_id": result.call_id,
                "grade": "inferred",
                "reason": _reason(len(words & result.words), len(words)),
            }
            sources.setdefault(sha256, source)
            if len(sources) == MAX_SOURCES:
                break
        return list(sources.values())

    def sequence(self, moment: Moment) -> int:
        """Microseconds, which order writes across conversations, but never running backwards."""
        clock = round(moment.at.timestamp() * 1e6) if moment.at else 0
        self._sequence = max(clock, self._sequence + 1)
        return self._sequence


def uri_of(arguments: dict[str, Any]) -> str | None:
    """What a call fetched or read, if it names exactly one thing."""
    named = [arguments.get(key) for key in ("url", "urls", "uri")]
    urls = set(strings_in(named)) or set(_URL.findall(text_of(arguments.get("command"))))
    if urls:
        return urls.pop() if len(urls) == 1 else None
    return file_uri(text_of(arguments.get("file_path") or arguments.get("path")))


def file_uri(path: str) -> str | None:
    if not re.match(r"/|[A-Za-z]:[/\\]", path):
        return None
    return "file:///" + quote(encoded(path.replace("\\", "/").lstrip("/")), safe="/:")


def _words(text: bytes) -> set[str]:
    folded = text.decode(errors="replace").casefold()
    pairs = () if folded.isascii() else _PAIR.findall(folded)
    return {*_WORD.findall(folded), *pairs} - _COMMON_WORDS


def _reason(shared: int, total: int) -> str:
    earlier = "a tool returned it earlier in the same conversation"
    if not shared:
        return f"{earlier}, though it shares no word with the written text"
    return f"{earlier}, and it has {shared} of the {total} words of the written text"
