"""A transcript that is given by itself. Those in a home or a project are read with its memory."""

import re
from collections.abc import Iterator

from memaudit.connectors.files.homes import AgentFolder
from memaudit.connectors.history.transcript_files import Transcript, TranscriptFormat
from memaudit.connectors.history.transcripts import History, Moment
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.json_fields import instant, object_of, objects_in, text_of
from memaudit.systems.claude_code.layout import Layout
from memaudit.systems.claude_code.steps import Context, Reader


def _events_in(transcript: Transcript) -> Iterator[Event]:
    """No path in it can be placed, so the linker finds its writes and loads by their text."""
    intake, root = transcript.intake, transcript.path.parent
    folder = AgentFolder(root, [root], intake, ())
    reader = Reader(Context(Layout(root), lambda path: None, folder, History(intake), ()))
    session_id = transcript.name.removesuffix(".jsonl")
    for locator, line in transcript.records():
        session_id = text_of(line.get("sessionId")) or session_id
        moment = Moment(session_id, reader.turn, instant(line.get("timestamp")), locator)
        # One file is in order as it stands.
        yield from (event._replace(order=None) for event in reader.take(line, moment))
        attachment = object_of(line.get("attachment"))
        for file in objects_in(attachment.get("files")) + objects_in(attachment.get("memories")):
            yield moment.event("system", text_of(file.get("content")))
        if text := text_of(object_of(attachment.get("content")).get("content")):
            yield moment.event("system", text)


_FORMAT = TranscriptFormat(
    system="claude-code",
    sign=re.compile(
        rb'(?s)\A\W{0,3}\{".*?parentUuid": ?(?:null|"[0-9a-f-]{36}"), ?'
        rb'"(?:\w+Uuid|isSidechain|sessionId)"'
    ),
    events_in=_events_in,
)
claim, read = _FORMAT.claim, _FORMAT.read
