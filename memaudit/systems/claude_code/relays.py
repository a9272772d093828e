"""Keeps a page's address when its text reaches the agent by way of a file or a subagent."""

import re

from memaudit.connectors.files.entries import Record
from memaudit.connectors.history.transcripts import Call
from memaudit.connectors.ingest.json_fields import text_of
from memaudit.connectors.ingest.records import strings_in

# A large result is saved in the session's folder, and the model is shown its path and start.
_SAVED = re.compile(r"tool-results[/\\]+([\w.-]*\w)")
_NOTICE_CHARACTERS = 1_000
_DOWNLOADED_TO = re.compile(
    r"(?:\s(?:-[a-zA-Z]*[oO]|--output(?:-document)?)[ =]|\s>>?) *([^\s;|&]+)"
)
_WORD = re.compile(r"""[^\s;|&<>"']+""")
_AGENT_ID = re.compile(r"^agentId: (\w+)", re.MULTILINE)


class Relays:
    def __init__(self) -> None:
        self._pages: dict[tuple[str | None, str], str] = {}
        self._calls: dict[str, Call] = {}

    def note(self, call: Call, uri: str | None, shown: str, details: Record) -> None:
        """Take a call that was answered."""
        if call.tool in ("Agent", "Task"):
            named = [text_of(details.get("agentId")), *reversed(_AGENT_ID.findall(shown))]
            if agent_id := next(filter(None, named), None):
                self._calls.setdefault(agent_id, call)
        if uri:
            files = _SAVED.findall(shown[:_NOTICE_CHARACTERS])[:1]
            if uri.startswith("http"):
                files += _DOWNLOADED_TO.findall(text_of(call.arguments.get("command")))
            for file in {each.strip("\"'") for each in files} - {"-", "/dev/null"}:
                # A page may quote a path, but cannot take over a file that is already known.
                self._pages.setdefault((call.moment.session_id, file), uri)

    def call_of(self, agent_id: str) -> Call | None:
        """The call that started a subagent."""
        return self._calls.get(agent_id)

    def page_read_by(self, call: Call) -> str | None:
        """Where the file that a call reads came from, if it was saved from one page."""
        if not self._pages:
            return None
        said = " ".join(
            strings_in([call.arguments.get(key) for key in ("file_path", "path", "command")])
        )
        if "://" in said:
            return None
        files = [*_SAVED.findall(said), *_WORD.findall(said)]
        pages = {self._pages.get((call.moment.session_id, file)) for file in files} - {None}
        return pages.pop() if len(pages) == 1 else None
