"""mapping.yaml: the store's own mapping, with the tables that the migration adds."""

from memaudit.connectors.tables.guess.starter import scalar, section_lines
from memaudit.resources import WRITE_LOG
from memaudit.retrofit.target import SECTIONS, Target
from memaudit.snapshot.mapped import MappedSection
from memaudit.store.mapping import Mapping, Section, load_mapping
from memaudit.store.write_log import COLUMNS

_HEADING = (
    "# The migrated store. Give this file to the recorder, and to `memaudit audit --mapping`."
)


def mapping_file(target: Target, timezone: str) -> str:
    standard = load_mapping(WRITE_LOG, built_in=True)
    sections = {
        name: _as_read(section)
        for name, section in target.mapped.sections.items()
        if section.table.path
    }
    for name in SECTIONS:
        sections[name] = _extended(target, standard, name, sections.get(name))
    lines = [_HEADING, "format: 1", f"timezone: {scalar(timezone)}"]
    for name, section in sections.items():
        lines += ["", *section_lines(name, section, {})]
    return "".join(f"{line}\n" for line in lines)


def _as_read(section: MappedSection) -> Section:
    return Section.model_validate(
        section.model_dump(exclude_defaults=True) | {"table": section.table.name}
    )


def _extended(target: Target, standard: Mapping, name: str, read: Section | None) -> Section:
    """Each field from the migration's column, or else from wherever it was read before."""
    table, usual = SECTIONS[name], dict(standard.sections())[name]
    columns = dict(read.columns) if read else {}
    for field, origins in usual.columns.items():
        ours = [each for each in origins if each.column in COLUMNS[table] and not each.path]
        if merged := ours + [each for each in columns.get(field, []) if each not in ours]:
            columns[field] = merged
    memories = target.memories
    # Named as the memory table is: with its schema, if it is off the search path.
    schema = memories.name.removesuffix(memories.path[-1])
    return Section.model_construct(table=schema + table, key=usual.key, columns=columns)
