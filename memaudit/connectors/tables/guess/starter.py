"""Writes a mapping for the user to finish, when the guess is not sure."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from memaudit.errors import MemauditError
from memaudit.store.mapping import Origin, Section
from memaudit.text.mask import mask

ENDING = ".mapping.yaml"
_PLAIN = re.compile(r"(?!null$)[A-Za-z_$][\w.$]*", re.ASCII)
_HEADING = """\
# A starter mapping. Settle each line marked CHOOSE, then pass this file with --mapping.
# A field is a column, a value inside JSON ({column: doc, path: $.body}), a constant
# ({value: note}), or a list of these, of which the first that is not null is taken.
# timezone: Europe/Berlin  # For times that have no zone.
"""


class UnsureError(MemauditError):
    """The message names the choices. `starter` is the lines of a mapping."""

    def __init__(self, message: str, starter: Sequence[str]) -> None:
        super().__init__(message)
        self.starter = starter


def save_starter(unsure: UnsureError, case: Path) -> MemauditError:
    """Save it beside the case, under a name that is free, and return the error to raise."""
    case = case.resolve() if case.name in ("", "..") else case
    content = _HEADING + "".join(f"{line}\n" for line in unsure.starter)
    for number in itertools.count(1):
        path = case.parent / f"{case.name}{'' if number == 1 else f'.{number}'}{ENDING}"
        try:
            with path.open("x", encoding="ascii") as file:
                file.write(content)
        except FileExistsError:
            continue
        except OSError:
            return MemauditError(f"{unsure} Say what to read in a --mapping file.")
        break
    return MemauditError(f"{unsure} Settle it in {path}, and run again with --mapping {path}.")


def section_lines(name: str, section: Section, advice: dict[str, str]) -> list[str]:
    """`advice` has a comment for `table`, or for a field."""

    def line(indent: str, key: str, value: str) -> str:
        return f"{indent}{key}: {value}" + (f"  # CHOOSE {advice[key]}" if key in advice else "")

    lines = [f"{name}:", line("  ", "table", scalar(section.table or ""))]
    if section.more_tables:
        lines.append(f"  more_tables: [{', '.join(map(scalar, section.more_tables))}]")
    if section.key:
        lines.append(line("  ", "key", _origins(section.key)))
    lines.append("  columns:")
    return lines + [line("    ", field, _origins(each)) for field, each in section.columns.items()]


def spelled(origin: Origin) -> str:
    if origin.column is None:
        return f"{{value: {scalar(origin.value or '')}}}"
    if origin.path is None:
        return scalar(origin.column)
    return f"{{column: {scalar(origin.column)}, path: {scalar(origin.path)}}}"


def scalar(name: str) -> str:
    """YAML for a name. In a file with no header row, the names are the store's text."""
    name = mask(name)
    if _PLAIN.fullmatch(name):
        return name
    return '"' + name.encode("unicode_escape").decode().replace('"', '\\"') + '"'


def _origins(origins: Sequence[Origin]) -> str:
    joined = ", ".join(map(spelled, origins))
    return joined if len(origins) == 1 else f"[{joined}]"
