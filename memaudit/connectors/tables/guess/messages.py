"""What a guess tells the user: what it chose, or what it needs to be told."""

from collections.abc import Iterator, Sequence

from memaudit.connectors.drivers.base import Table
from memaudit.connectors.tables.guess.starter import UnsureError, scalar, section_lines, spelled
from memaudit.store.mapping import Mapping, Origin, Section
from memaudit.text.wording import listed

UNSETTLED = Origin(column="COLUMN")

Sections = dict[str, Section]


def which_table(tables: list[Table], sections: Sections, others: list[Section]) -> UnsureError:
    lines = _starter(sections, "memories", table="this, or a section from the end of the file")
    if alike := [each for each in tables[1:] if each.columns.keys() == tables[0].columns.keys()]:
        lines.insert(2, f"  # more_tables: [{_scalars(alike)}]  # To read these as well.")
    for other in others:
        lines += ["", "# Or, in place of the first section:"]
        lines += [f"# {line}" for line in section_lines("memories", other, {})]
    names = listed(table.name for table in tables)
    return UnsureError(f"Which table holds the memories: {names}?", lines)


def which_text(texts: list[Origin], sections: Sections) -> UnsureError:
    both = ", ".join(map(spelled, texts))
    return UnsureError(
        f"Which column of {sections['memories'].table} holds the text: "
        f"{listed(map(_label, texts))}?",
        _starter(sections, "memories", text=f"one of {both}; or [{both}] if rows differ"),
    )


def which_log(tables: list[Table], sections: Sections) -> UnsureError:
    log = sections["writes"].model_copy(update={"more_tables": []})
    return UnsureError(
        f"Which table is the write log: {listed(table.name for table in tables)}?",
        _starter(sections | {"writes": log}, "writes", table=f"one of {_scalars(tables)}"),
    )


def which_log_columns(sections: Sections) -> UnsureError:
    log = sections["writes"]
    advice = {} if log.key else {"key": "the column that has the memory's id"}
    if "decision" not in log.columns:
        advice["decision"] = "a column, or {value: admit} if only admitted writes are logged"
    columns = {"decision": [UNSETTLED], **log.columns}
    draft = log.model_copy(update={"key": log.key or [UNSETTLED], "columns": columns})
    return UnsureError(
        f"The write log {log.table} has no column {'decision' if log.key else 'memory_id'}.",
        _starter(sections | {"writes": draft}, "writes", **advice),
    )


def where_memories_are(
    location: str, likeliest: Table, tables: list[Table], sections: Sections
) -> UnsureError:
    advice = {"text": f"one of {', '.join(map(scalar, likeliest.columns))}"}
    choices = f"no column is named like a memory's text; columns: {listed(likeliest.columns)}"
    if len(tables) > 1:
        advice["table"] = f"one of {_scalars(tables)}"
        choices = f"tables: {listed(table.name for table in tables)}"
    return UnsureError(
        f"No memory table found in {location} ({choices}).",
        _starter(sections, "memories", **advice),
    )


def described(mapping: Mapping, standard: Mapping) -> Iterator[str]:
    """A notice for each section that is not simply the standard one."""
    for name, section in mapping.sections():
        usual: Section = getattr(standard, name)
        expected = {"key": usual.key, **usual.columns}
        fields = {"key": section.key, **section.columns}
        is_usual_table = str(section.table).rpartition(".")[2].casefold() == usual.table
        shown = [
            f"{'id' if field == 'key' else field} = {' + '.join(map(_label, origins))}"
            if field == "key"
            else f"{field} = {' or '.join(map(_label, origins))}"
            for field, origins in fields.items()
            if origins
            and (
                (name == "memories" and not is_usual_table)
                or not all(each in expected.get(field, []) for each in origins)
            )
        ]
        if shown or section.more_tables or not is_usual_table:
            what = "the write log" if name == "writes" else name
            tables = listed([str(section.table), *section.more_tables])
            columns = f" ({', '.join(shown)})" if shown else ""
            remedy = " If that is wrong, give a --mapping." if name == "memories" else ""
            yield f"Guessed {what}: {tables}{columns}.{remedy}"


def _starter(sections: dict[str, Section], unsure: str, **advice: str) -> list[str]:
    return [
        line
        for name, section in sections.items()
        for line in section_lines(name, section, advice if name == unsure else {})
    ]


def _label(origin: Origin) -> str:
    return f"{origin.column}{(origin.path or '').removeprefix('$')}"


def _scalars(tables: Sequence[Table]) -> str:
    return ", ".join(scalar(table.name) for table in tables)
