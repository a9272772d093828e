"""A mapping is data that says which tables and columns feed the snapshot's schema."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from memaudit.documents import Document, FormatOne, did_you_mean, read_yaml, validate
from memaudit.errors import MemauditError
from memaudit.store.usual_names import WRAPPERS, folded

DEFINITION_FIELDS = (
    *("definition_scope", "definition_name"),
    *("definition_version", "definition_fingerprint"),
)
DECLARATION_FIELDS = ("evidence_authority", "evidence_verification", "evidence_version")

# Per snapshot table: the fields that a mapping must give, then those that it may.
FIELDS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "memories": (
        ("text",),
        (
            *("user_id", "tenant_id", "session_id", "scope", "tier", "kind"),
            *("created_at", "updated_at", "expires_at", "revoked_at", "revoked_reason"),
            *("deleted", "state"),
        ),
    ),
    "writes": (
        ("decision",),
        (
            *("write_id", "sequence", "written_at", "operation", "origin", "slot"),
            *("subject_user_id", "actor_user_id", "tenant_id", "session_id", "turn_index"),
            *("source_sha256", "source_uri", "source_bytes", "tool_name", "tool_call_id"),
            *("candidate_sha256", "stored_sha256", "policy_version", "rule_hits", "classifier"),
            *("extractor_model", "prompt_version"),
            *DEFINITION_FIELDS,
            *DECLARATION_FIELDS,
        ),
    ),
    "derivations": (("parent_id", "child_id"), ()),
    "sessions": (("session_id",), ("user_id", "started_at", "ended_at")),
    "payloads": (("source_sha256", "body"), ()),
    "declared": (("lineage_from",), ()),
}

EVENT_FIELDS = (
    ("session_id",),
    (
        *("role", "content", "message", "user_id", "tenant_id", "at", "sequence"),
        *("tool_name", "tool_call_id", "arguments", "tool_calls", "uri"),
    ),
)

# A path names one value, so it has no wildcards.
_JSON_PATH = re.compile(r'\$(?:\.[^.\[\]"*]+|\."[^"]+"|\[-?\d{1,9}\])*')


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


class Origin(Document):
    """Where a field's value comes from: a column, a JSON path inside one, or a constant."""

    column: str | None = None
    path: str | None = None
    value: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_column_name(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.column is None) == (self.value is None):
            raise ValueError("give either `column` or `value`")
        if self.path is not None and (self.column is None or not _JSON_PATH.fullmatch(self.path)):
            raise ValueError("`path` goes with `column`, and names one value as in $.users[0].id")
        return self


def _why_untrusted(field: str, origin: Origin) -> str | None:
    """Whoever writes a row's metadata must not be able to give it an authority, or choose one."""
    if field in DECLARATION_FIELDS:
        spelled = folded(f"{origin.column or ''}{origin.path or ''}")
        if spelled not in (folded(field), folded(f"source_definition.{field}")):
            return f"only the recorder's column {field} gives this. Declare it in a --registry file"
    wrapper = folded((origin.column or "").partition(".")[0])
    if field in DEFINITION_FIELDS and wrapper in WRAPPERS.split():
        return "a row's metadata cannot name its definition. Give a column of the log's own"
    return None


# Of several origins, the first with a value wins.
Origins = Annotated[list[Origin], Field(min_length=1), BeforeValidator(_as_list)]


class Section(Document):
    """One table of the store. `key` identifies a memory: its own, or the one a write names.

    `more_tables` have the same columns, as the parts of a large export do.
    """

    table: str | None = None
    more_tables: list[str] = []
    key: Origins = []
    columns: dict[str, Origins]

    def without_untrusted(self) -> Self:
        """A guess may have found a field of the evidence where a user's file could not name it."""
        trusted = {
            field: kept
            for field, origins in self.columns.items()
            if (kept := [each for each in origins if not _why_untrusted(field, each)])
        }
        return self.model_copy(update={"columns": trusted})


def _check_fields(
    name: str, section: Section, needed: tuple[str, ...], optional: tuple[str, ...]
) -> None:
    for field in section.columns.keys() - {*needed, *optional}:
        hint = did_you_mean(field, needed + optional)
        raise ValueError(f"{name}.columns.{field}: unknown field{hint}")
    for field in set(needed) - section.columns.keys():
        raise ValueError(f"{name}.columns.{field}: this field is required")


class MappingFile(Document):
    """What every mapping may have. With no more than this, the memories are left to be found."""

    format: FormatOne = 1
    name: str = "mapping"
    timezone: str | None = None
    required: list[str] | None = None
    events: Section | None = None
    _file: Path | None = PrivateAttr(None)

    def fault(self, key: str, cause: str) -> str:
        """The message for a part of this mapping that does not fit the store."""
        if self._file:
            return f"{self._file}: {key}: {cause}."
        return f"{cause[0].upper()}{cause[1:]} for {key}. Name the right one in a --mapping file."

    @model_validator(mode="after")
    def _has_messages(self) -> Self:
        if self.events:
            _check_fields("events", self.events, *EVENT_FIELDS)
            given = self.events.columns.keys()
            if "message" not in given and not {"role", "content"} <= given:
                raise ValueError("events.columns: give `role` and `content`, or `message`")
        return self


class Mapping(MappingFile):
    """With `required`, any other table or field may be absent. Without it, none may."""

    memories: Section
    writes: Section | None = None
    derivations: Section | None = None
    sessions: Section | None = None
    payloads: Section | None = None
    declared: Section | None = None

    def sections(self) -> Iterator[tuple[str, Section]]:
        for name in FIELDS:
            if (section := getattr(self, name)) is not None:
                yield name, section.without_untrusted() if name == "writes" else section

    def requires(self, name: str) -> bool:
        return self.required is None or name in ("memories", *self.required)

    @model_validator(mode="after")
    def _names_known_fields(self) -> Self:
        for name in set(self.required or ()) - {"events", *dict(self.sections())}:
            raise ValueError(f"required: there is no section {name}{did_you_mean(name, FIELDS)}")
        for name, section in self.sections():
            _check_fields(name, section, *FIELDS[name])
            if name == "writes" and not section.key:
                raise ValueError("writes.key: name the columns that hold the memory's key")
        return self


def load_mapping_file(path: Path) -> MappingFile:
    """A `Mapping`, unless `events` is its only section."""
    content = read_yaml(path)
    if not (isinstance(content, dict) and content.get("events")) or content.keys() & FIELDS.keys():
        return load_mapping(path)
    mapping = validate(MappingFile, content, path)
    mapping._file = path
    return mapping


def load_mapping(path: Path, *, built_in: bool = False) -> Mapping:
    mapping = validate(Mapping, read_yaml(path), path)
    for field, origins in mapping.writes.columns.items() if mapping.writes else ():
        for origin in origins:
            if cause := _why_untrusted(field, origin):
                raise MemauditError(f"{path}: writes.columns.{field}: {cause}.")
    mapping._file = None if built_in else path
    return mapping
