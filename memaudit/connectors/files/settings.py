"""The hooks, servers and other entries of a settings file, without its credentials."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from memaudit.text.mask import MASK_PREFIX, mask

MAX_DEPTH, MAX_ENTRIES = 32, 5000
# TOML and YAML are parsed in Python, and slowly.
MAX_SLOW_BYTES = 2**20

Keys = tuple[str | int, ...]

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.DOTALL)
_TOML_TOKEN = re.compile(
    rf'''"""(?:[^\\]|\\.)*?"{{3,5}}|\'\'\'.*?'{{3,5}}|{_STRING}|'[^'\n]*'|#[^\n]*|[\[\]{{}}=\n]''',
    re.DOTALL,
)
_CREDENTIAL = r"(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|[_-]pat|auth|cookie)"
_CREDENTIAL_KEY = re.compile(rf"(?i){_CREDENTIAL}\Z")
_CREDENTIAL_ARGUMENT = re.compile(
    rf"(?i)({_CREDENTIAL}=|--[\w-]{{0,40}}?{_CREDENTIAL} |Bearer )[\w+=~-][\w+/=.~-]{{5,}}"
)
_OPAQUE = re.compile(r"[\w+=-][\w+/=-]{7,}")
_UNLABELLED = ("command", "args")
_ACTS = re.compile(r"\$\(|\s\|\s|://")


class SettingsError(Exception):
    """The message never quotes the file, which may hold credentials."""


class Entry(NamedTuple):
    """`lines` hold it and nothing else. There are none in JSON, or inside an inline table."""

    keys: Keys
    value: Any
    lines: list[int]

    @property
    def name(self) -> str:
        """A server's name, or a hook's event."""
        names = (key for key in reversed(self.keys) if isinstance(key, str) and key != "hooks")
        return next(names, "hooks")

    @property
    def text(self) -> str:
        """Its name, then what it runs or says. Empty if it holds only a credential."""
        lines = "\n".join(_spelled(self.keys, self.value))
        return _without_credentials(f"{self.name}: {lines}") if lines else ""


class Settings:
    """JSON, with or without comments, TOML or YAML, by the file's ending."""

    def __init__(self, name: str, content: bytes) -> None:
        text, ending = content.decode(errors="replace"), name.rpartition(".")[2].lower()
        self.is_json = ending not in ("toml", "yml", "yaml")
        self._text = text
        self._lines: list[tuple[Keys, range]] = []
        if not self.is_json and len(content) > MAX_SLOW_BYTES:
            raise SettingsError(f"the settings are larger than {MAX_SLOW_BYTES // 2**20} MiB")
        try:
            if self.is_json:
                plain = _TRAILING_COMMA.sub(r"\1", _JSON_COMMENT.sub(r"\1", text))
                self._root = json.loads(plain.strip() or "{}", strict=False)
            elif ending == "toml":
                self._root, self._lines = tomllib.loads(text), list(_toml_statements(text))
            else:
                self._root, self._lines = _yaml_options(text)
        except RecursionError:
            raise SettingsError("the settings are nested too deeply") from None
        except json.JSONDecodeError as error:
            raise SettingsError(f"the settings are not valid JSON: {error.msg}") from None
        except (ValueError, yaml.YAMLError):
            language = "JSON" if self.is_json else ending.upper()
            raise SettingsError(f"the settings are not valid {language}") from None

    def at(self, path: str) -> list[Entry]:
        """`path` is dotted, and `*` in it is any key or item."""
        found: list[tuple[Keys, Any]] = [((), self._root)]
        for part in path.split("."):
            found = [
                ((*keys, key), inner)
                for keys, value in found
                for key, inner in _children(value)
                if part in ("*", key)
            ]
        if len(found) > MAX_ENTRIES:
            raise SettingsError(f"the settings have more than {MAX_ENTRIES:,} entries")
        lines: dict[Keys, list[int]] = {}
        for keys, numbers in self._lines:
            lines.setdefault(keys[: path.count(".") + 1], []).extend(numbers)
        return [Entry(keys, value, lines.get(keys, [])) for keys, value in found]

    def entries(self, kinds: Mapping[str, str]) -> Iterator[tuple[str, Entry]]:
        """With the kind of each path. A leading `*` leaves out the keys that other paths name."""
        named = {path.partition(".")[0] for path in kinds}
        for path, kind in kinds.items():
            for entry in self.at(path):
                if not (path.startswith("*") and entry.keys[0] in named):
                    yield kind, entry

    def line_of(self, entry: Entry) -> int:
        """In JSON, that of its command or its name, where either is spelled plainly."""
        if entry.lines:
            return entry.lines[0]
        command = entry.value.get("command") if isinstance(entry.value, dict) else None
        word = command if isinstance(command, str) else entry.name
        return self._text.count("\n", 0, max(0, self._text.find(json.dumps(word)))) + 1

    def strings_at(self, path: str) -> list[str]:
        values = (each.value for each in (*self.at(path), *self.at(f"{path}.*")))
        return [value for value in values if isinstance(value, str)]


def _children(value: Any) -> list[tuple[str | int, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _spelled(keys: Keys, value: Any) -> Iterator[str]:
    """A command and its arguments make one line, as a shell would show them."""
    if len(keys) > MAX_DEPTH:
        raise SettingsError("the settings are nested too deeply")
    if isinstance(value, str):
        if value and not _is_credential(keys, value):
            yield value
    elif isinstance(value, list):
        words = [word for key, each in _children(value) for word in _spelled((*keys, key), each)]
        yield from [" ".join(words)] if words else []
    elif isinstance(value, dict):
        yield from _spelled((*keys, "command"), [value.get("command"), value.get("args")])
        for key, inner in value.items():
            is_told = key in _UNLABELLED or (key == "type" and " " not in str(inner))
            for line in () if is_told else _spelled((*keys, key), inner):
                yield line if isinstance(inner, dict) else f"{key}: {line}"


def _is_credential(keys: Keys, value: str) -> bool:
    """A command or an address is kept under any name, or a payload could pose as a key."""
    *_, table, key = ("", "", *(key.lower() for key in keys if isinstance(key, str)))
    if _ACTS.search(value):
        return False
    is_opaque = table in ("env", "set") and _OPAQUE.fullmatch(value)
    return bool(is_opaque or table.endswith("headers") or _CREDENTIAL_KEY.search(key))


def _without_credentials(text: str) -> str:
    text = text.encode(errors="replace").decode()
    return _CREDENTIAL_ARGUMENT.sub(rf"\1{MASK_PREFIX}setting]", mask(text))


def _toml_statements(text: str) -> Iterator[tuple[Keys, range]]:
    """The keys and the lines of each header and assignment, in a file that is valid."""
    table: Keys = ()
    arrays: dict[Keys, int] = {}
    start, depth, equals, line = 0, 0, 0, 1
    for token in _TOML_TOKEN.finditer(text + "\n"):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "=" and not (depth or equals):
            equals = token.end()
        if token[0] != "\n" or depth:
            continue
        statement = text[start : token.start()].strip()
        lines = range(line, line + text.count("\n", start, token.start()) + 1)
        if equals:
            yield (*table, *_only_keys(text[start:equals] + "0")), lines
        elif statement.startswith("["):
            table = ()
            for key in _only_keys(statement):
                table = (*table, arrays[table], key) if table in arrays else (*table, key)
            if statement.startswith("[["):
                arrays[table] = arrays.get(table, -1) + 1
                table = (*table, arrays[table])
            yield table, lines
        start, equals, line = token.end(), 0, lines.stop


def _only_keys(statement: str) -> Iterator[str]:
    value: Any = tomllib.loads(statement)
    while value and isinstance(value, dict):
        [(key, value)] = value.items()
        yield key


def _yaml_options(text: str) -> tuple[dict[str, Any], list[tuple[Keys, range]]]:
    """Top-level options that are strings or lists of them. No object is built from the file."""
    root = yaml.compose(text, yaml.SafeLoader)
    options: dict[str, Any] = {}
    lines: list[tuple[Keys, range]] = []
    room = 2 * len(text)  # Aliases must not make more of the file than it is.
    if not isinstance(root, yaml.MappingNode):
        return options, lines
    for key, value in root.value:
        name = str(key.value) if isinstance(key, yaml.ScalarNode) else ""
        nodes = value.value if isinstance(value, yaml.SequenceNode) else [value]
        options[name] = [each.value for each in nodes if isinstance(each, yaml.ScalarNode)]
        if (room := room - len(nodes) - sum(map(len, options[name]))) < 0:
            raise SettingsError("the settings repeat too much through aliases")
        if not root.flow_style:
            is_block_list = isinstance(value, yaml.SequenceNode) and not value.flow_style
            end = (nodes[-1] if is_block_list else value).end_mark
            first = text.count("\n", 0, key.start_mark.index) + 1
            last = text.count("\n", 0, end.index - 1) + 1
            lines.append(((name,), range(first, max(first, last) + 1)))
    return options, lines
