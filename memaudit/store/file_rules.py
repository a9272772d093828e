"""Which files an agent loads or runs, as the systems declare them."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from memaudit.documents import Document
from memaudit.text.globs import Globs, compile_globs

# Prose that no agent loads by itself. It is read only in a folder of notes.
NOTE = "note"


class FileRule(Document):
    """Files of one kind. With `endings`, a glob must be followed by one of them."""

    globs: list[str] = Field(min_length=1)
    endings: list[str] = []
    kind: str
    tier: Literal["working", "semantic", "episodic", "structured"] = "working"
    scope: Literal["session", "user", "task", "tenant"] | None = None
    # A record for each heading, paragraph and list item, for the whole file, or for each of `keys`.
    entries: Literal["blocks", "whole", "settings"] = "blocks"
    # In a settings file: the kind of record at each dotted path, where `*` is any key or item.
    keys: dict[str, str] = {}
    # The paths whose values name further files that the agent loads.
    loads: list[str] = []

    @property
    def full_globs(self) -> list[str]:
        ending = f"{{{','.join(self.endings)}}}" if self.endings else ""
        return [glob + ending for glob in self.globs]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return compile_globs(self.full_globs)

    @model_validator(mode="after")
    def _has_keys_for_settings(self) -> Self:
        if (self.entries == "settings") != bool(self.keys or self.loads):
            raise ValueError("`keys` and `loads` go with `entries: settings`")
        return self


class Fit(NamedTuple):
    """`system` is None for a rule that belongs to no one product."""

    rule: FileRule
    system: str | None = None


class FileRules:
    """The rules of all systems together, since one folder holds the files of many."""

    def __init__(self, fits: Iterable[Fit]) -> None:
        self._fits = sorted(fits, key=lambda fit: fit.system is None)

    def fit(self, name: str) -> Fit | None:
        return next((fit for fit in self._fits if fit.rule.pattern.search(name)), None)

    @cached_property
    def loaded(self) -> Globs:
        rules = (fit.rule for fit in self._fits if fit.rule.kind != NOTE)
        return Globs(glob for rule in rules for glob in rule.full_globs)

    @cached_property
    def with_notes(self) -> Globs:
        return Globs(glob for fit in self._fits for glob in fit.rule.full_globs)
