"""Typed views of the manifest's recipes. Readers build one and store it; renderers parse it back.

A stored `Recipe` has fixed fields and string `options`. A typed recipe declares the fixed fields
that it uses under the same names, and each of its other fields is an option.
"""

import json
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, get_args

from pydantic import (
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
)
from pydantic_core import from_json

from memaudit.documents import Document
from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import ChildTable, Column, Recipe
from memaudit.snapshot.mapped import Mapped
from memaudit.snapshot.table_shape import TableShape

_FIXED = frozenset(Recipe.model_fields)
_FROM_JSON = BeforeValidator(lambda value: from_json(value) if isinstance(value, str) else value)
_TO_JSON = PlainSerializer(lambda value: value and value.model_dump_json(exclude_defaults=True))


def flag(spelled: str) -> PlainSerializer:
    """For a boolean option, which is stored only when it is true."""
    return PlainSerializer(lambda is_set: spelled if is_set else None)


class TypedRecipe(Document):
    """`tags` are the fields that tell this type: each is present, and fits if it is a Literal."""

    tags: ClassVar[tuple[str, ...]] = ("kind",)

    @classmethod
    def describes(cls, recipe: Recipe) -> bool:
        for tag in cls.tags:
            value = recipe.kind if tag == "kind" else recipe.options.get(tag)
            annotation = cls.model_fields[tag].annotation
            allowed = [each for each in get_args(annotation) if isinstance(each, str)]
            if value is None or (allowed and value not in allowed):
                return False
        return True

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        try:
            return cls.model_validate(cls._fields_of(recipe))
        except ValidationError as error:
            fault = error.errors()[0]
        key, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        raise MemauditError(
            f"The snapshot's manifest has a damaged recipe of kind {recipe.kind!a}: "
            f"{key!a}: {cause}. Take the snapshot again."
        )

    @classmethod
    def _fields_of(cls, recipe: Recipe) -> dict[str, Any]:
        fixed = {name: getattr(recipe, name) for name in _FIXED & cls.model_fields.keys()}
        return recipe.options | fixed

    def stored(self) -> Recipe:
        fixed = {name: value for name, value in self if name in _FIXED}
        dumped = self.model_dump(exclude=set(fixed), by_alias=True)
        options = {name: value for name, value in dumped.items() if value is not None}
        return Recipe(**fixed, options=options)


T = TypeVar("T", bound=TypedRecipe)


def closest_type(types: Iterable[type[T]], recipe: Recipe) -> type[T] | None:
    """The one with the most tags, since a system's own recipe refines a general one."""
    fitting = (each for each in types if each.describes(recipe))
    return max(fitting, key=lambda each: len(each.tags), default=None)


class _General(TypedRecipe):
    """A system or a plug-in may add options to these, so an unknown one is no fault."""

    model_config = ConfigDict(extra="ignore")


class FileRecipe(_General):
    """`layout` says what a record is in this file: `whole`, `blocks`, or a system's own."""

    kind: Literal["file"] = "file"
    path: str
    layout: str
    real_path: str | None = None
    # The container of the SKILL.md that it belongs to.
    skill: str | None = None
    # A document, an archive or a picture. Its record, if any, has the text that was taken from it.
    is_packed: Annotated[bool, flag("yes")] = False


class SettingsRecipe(FileRecipe):
    """`kinds` has the kind of record at each dotted path."""

    tags: ClassVar = ("kind", "layout")

    layout: Literal["settings"] = "settings"
    kinds: Annotated[dict[str, str], _FROM_JSON, PlainSerializer(lambda kinds: json.dumps(kinds))]


class _Rows(_General):
    """`columns` are by role. `text_column` and `text_path` are set if the text is inside JSON."""

    dialect: str | None = None
    encoding: str = "utf-8"
    table: list[str] = []
    keys: list[Column] = []
    columns: dict[str, Column] = {}
    text_column: str | None = None
    text_path: str | None = None


class ExportRecipe(_Rows):
    kind: Literal["export"] = "export"
    path: str = Field(validation_alias=AliasChoices("path", "location"))
    format: str


class TextOrigin(Document):
    """A column with its SQL type, a JSON path inside one, or a constant."""

    column: str | None = None
    path: str | None = None
    value: str | None = None
    type: str | None = None


def _origins_as_json(origins: list[TextOrigin]) -> str | None:
    dumped = [each.model_dump(exclude_none=True) | {"type": each.type} for each in origins]
    return json.dumps(dumped) if origins else None


class SqlRecipe(_Rows):
    """A table in a SQL database. Without `relations`, its rows are never deleted."""

    # The role of the column that must be unchanged for a row to be revoked.
    guarded_role: ClassVar[str] = "text"
    # If the text was drawn from that column's value: a regex for the value as stored, in `extra`.
    value_in_extra: ClassVar[str | None] = None

    children: list[ChildTable] = []
    location: str | None = None
    text_origins: Annotated[list[TextOrigin], _FROM_JSON, PlainSerializer(_origins_as_json)] = []
    relations: Annotated[TableShape | None, _FROM_JSON, _TO_JSON] = None


class TableRecipe(SqlRecipe):
    kind: Literal["table"] = "table"
    mapped: Annotated[Mapped | None, _FROM_JSON, _TO_JSON] = None


class CollectionRecipe(TypedRecipe):
    """A vector collection that is changed through its store's API. `keys` are `native_key`'s."""

    keys: list[Column] = [Column(name="collection", type="text"), Column(name="id", type="text")]
    location: str
    collection: str
