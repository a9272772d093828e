"""The chat history: Markdown in which `####` marks the user's lines, and `>` the program's."""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby, takewhile

import polars as pl

from memaudit.connectors.history.file_edits import edit_events
from memaudit.connectors.history.transcript_files import Transcript, TranscriptFormat
from memaudit.connectors.ingest.events import Event, Kind, as_body, uri_of

_STARTED = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s*")
_MARKS: dict[str, Kind] = {"####": "user", ">": "system"}
_COMMAND = re.compile(r"(?:/(?:run|test|git) |!)(.+)", re.DOTALL)
_SCRAPED = re.compile(r"Scraping (\S+)\.\.\.")
_APPLIED = re.compile(r"Applied edit to (.+)")
_RAN = re.compile(r"Running (.+)")
_SEARCH, _DIVIDER, _REPLACE = (
    re.compile(mark + r"\s*") for mark in ("<{5,9} SEARCH>?", "={5,9}", ">{5,9} REPLACE")
)


def _events_in(transcript: Transcript) -> Iterator[Event]:
    """The file has no calls, so they are rebuilt from what the program said that it did."""
    folder, reply = posixpath.dirname(transcript.name), ""
    for event in _messages(transcript):
        yield event
        event = event._replace(at=None)
        if event.kind == "assistant":
            reply = event.body
        elif event.kind == "user" and (command := _COMMAND.fullmatch(event.body)):
            yield _call(event, "run", {"command": command[1]})
        for line in event.body.split("\n") if event.kind == "system" else ():
            if page := _SCRAPED.fullmatch(line):
                # The page itself is not kept. Its address makes it a candidate source.
                yield _call(event, "web", {"url": page[1]})
                yield event._replace(kind="tool_result", body=line, tool_name="web")
            elif command := _RAN.fullmatch(line):
                yield _call(event, "run", {"command": command[1]})
            elif file := _APPLIED.fullmatch(line):
                edits = list(_edits_to(file[1], reply))
                call = _call(event, "edit", {"path": file[1], "edits": edits})
                yield from edit_events(call._replace(tool_call_id=event.locator), folder)


def _messages(transcript: Transcript) -> Iterator[Event]:
    """Only the start of a chat has a time, which is local."""
    for (session_id, started, kind), run in groupby(_lines(transcript), lambda each: each[0]):
        lines = [line for _, line in run]
        if body := "\n".join(text for _, text in lines).strip("\n"):
            at = transcript.intake.instants(pl.Series("started", [started]))[0] if started else None
            yield Event(session_id, kind, body, lines[0][0], at)


def _lines(transcript: Transcript) -> Iterator[tuple[tuple[str, str, Kind], tuple[str, str]]]:
    # Two spaces end a marked line, unlike a heading or quote in a reply. An editor may strip them.
    ending = "  " if re.search(rb"(?m)^(?:####|>) .*  \r?$", transcript.head()) else ""
    session_id = transcript.name
    for locator, line in transcript.lines():
        mark, _, text = line.partition(" ")
        if started := _STARTED.fullmatch(line):
            session_id = f"{transcript.name}@{started[1].replace(' ', 'T')}"
            yield (session_id, started[1], "system"), (locator, line)
        elif mark in _MARKS and line.endswith(ending):
            yield (session_id, "", _MARKS[mark]), (locator, text.rstrip())
        else:
            yield (session_id, "", "assistant"), (locator, line)


def _call(where: Event, tool: str, arguments: dict[str, object]) -> Event:
    body = as_body(arguments)
    return where._replace(kind="tool_call", body=body, tool_name=tool, uri=uri_of(arguments))


def _edits_to(path: str, reply: str) -> Iterator[dict[str, str]]:
    """From search-and-replace blocks and unified diffs. A whole file does not show what is new."""
    path, file, above = path.replace("\\", "/"), "", ""
    lines = iter(reply.split("\n"))
    for line in lines:
        if _SEARCH.fullmatch(line):
            file = above.strip(" *#`:").replace("\\", "/") or file
            old, new, above = _until(_DIVIDER, lines), _until(_REPLACE, lines), ""
            if file == path:
                yield {"old_text": "\n".join(old), "new_text": "\n".join(new)}
        elif line.startswith("+++ "):
            hunks = _until(re.compile(r"```.*|--- .*"), lines)
            if line[4:].strip() in (path, f"b/{path}"):
                old, new = ([x[1:] for x in hunks if x[:1] in marks] for marks in (" -", "+"))
                yield {"old_text": "\n".join(old), "new_text": "\n".join(new)}
        elif line.strip() and not line.startswith("```"):
            above = line


def _until(end: re.Pattern[str], lines: Iterator[str]) -> list[str]:
    return list(takewhile(lambda line: not end.fullmatch(line), lines))


_FORMAT = TranscriptFormat(
    system="aider",
    places=(".aider.chat.history.md",),
    sign=re.compile(rb"\A\W{0,10}# aider chat started at \d"),
    events_in=_events_in,
)
claim, read = _FORMAT.claim, _FORMAT.read
