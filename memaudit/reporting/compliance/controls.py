"""The shape of rules/controls.yaml."""

from functools import cache
from typing import Literal, Self

from pydantic import model_validator

from memaudit.documents import Document, FormatOne, read_yaml, validate
from memaudit.resources import RULES

CONTROLS = RULES / "controls.yaml"

Need = Literal[
    "write_log", "writes.policy_version", "ttl", "plans", "erasures", "all_memories", "whole_log"
]


class Control(Document):
    """`sql` gives a `subject` and a `result` for each `unit`. Only the rechecks have none."""

    id: str
    title: str
    objective: str
    unit: str
    relevant_to: list[str]
    needs: list[Need] = []
    needs_to_pass: list[Need] = []
    rules: list[str] | Literal["deciding", "high"] = []
    also_fails_on: list[str] = []
    passes_in_part: bool = False
    names_sources: bool = False
    if_none: str | None = None
    limit: str
    sql: str | None = None


class Catalogue(Document):
    format: FormatOne
    version: str
    clauses: dict[str, str]
    cannot_show: list[str]
    controls: list[Control]

    @model_validator(mode="after")
    def _cites_known_clauses(self) -> Self:
        for control in self.controls:
            if unknown := sorted(set(control.relevant_to) - self.clauses.keys()):
                raise ValueError(f"{control.id} cites {unknown[0]}, which is not under `clauses`")
        return self


@cache
def load_controls() -> Catalogue:
    return validate(Catalogue, read_yaml(CONTROLS), CONTROLS)
