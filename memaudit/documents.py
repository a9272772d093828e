"""Typed documents: the YAML that people write and the JSON that memaudit stores."""

import difflib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from memaudit import resources
from memaudit.errors import MemauditError, first_line


class Document(BaseModel):
    """An immutable record. An unknown key is refused, since it is usually a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


D = TypeVar("D", bound=Document)


def _is_known_format(version: int) -> int:
    if version != 1:
        raise ValueError(f"this memaudit reads format 1, not {version}. Upgrade it.")
    return version


# The type of the `format` key, which every stored or written document carries.
FormatOne = Annotated[int, AfterValidator(_is_known_format)]


class _Literally(yaml.constructor.BaseConstructor):
    """Leaves scalars as text for the model to convert: the language `no` is not False."""

    def construct_scalar(self, node: Any) -> Any:
        str(node.value).encode()  # An escape can spell a lone surrogate.
        is_null = not node.style and node.value in ("", "~", "null")
        return None if is_null else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Loader(_Literally, yaml.BaseLoader):
    """Names faults well, and survives any depth of nesting."""


class _FastLoader(_Literally, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Does neither, so it reads only the files that ship with memaudit."""


def read_yaml(path: Path) -> dict[str, Any]:
    loader = _FastLoader if resources.is_shipped(path) else _Loader
    try:
        content = yaml.load(_read(path), loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise MemauditError(f"{path}: {line}{error.problem}. Fix the YAML.") from None
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise MemauditError(f"{path}: not YAML text ({first_line(error)}).") from None
    if not isinstance(content, dict):
        raise MemauditError(f"{path}: expected `key: value` lines at the top level.")
    return content


def read_json(model: type[D], path: Path, context: object = None) -> D:
    try:
        content = json.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise MemauditError(f"{path} is damaged: {first_line(error)}.") from None
    return validate(model, content, path, context)


def validate(model: type[D], content: Any, path: Path, context: object = None) -> D:
    """Build `model`, or say which key of which file is wrong, and why."""
    try:
        return model.model_validate(content, context=context)
    except ValidationError as error:
        # A later format explains every other fault, and a misspelt key explains a missing one.
        fault = min(
            error.errors(),
            key=lambda each: (each["loc"] != ("format",), each["type"] != "extra_forbidden"),
        )
    key = ".".join(str(part) for part in fault["loc"])
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        cause = "unknown key" + did_you_mean(str(fault["loc"][-1]), _keys_of(model))
    raise MemauditError(": ".join(filter(None, [str(path), key, cause])))


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, [each for each in choices if each != word], n=1)
    return f" (did you mean {close[0]}?)" if close else ""


def to_json(document: Document) -> str:
    """ASCII only, so that no control or bidi character from a store reaches a terminal."""
    return json.dumps(document.model_dump(mode="json"), indent=2) + "\n"


def _keys_of(model: type[Document]) -> set[str]:
    schema = model.model_json_schema()
    parts = [schema, *schema.get("$defs", {}).values()]
    return {key for part in parts for key in part.get("properties", {})}


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise MemauditError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
