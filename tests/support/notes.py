"""A folder of agent files, audited."""

import memaudit


def audited(folder, files):
    """The findings on `files`, which gives each text by its path."""
    for name, text in files.items():
        (folder / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "notes" / name).write_text(text, encoding="utf-8")
    case = memaudit.Case.create(folder / "notes", folder / "case")
    case.scan()
    return case.findings().drop_nulls("locator")
