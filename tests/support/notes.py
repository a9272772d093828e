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


def flagged_as(folder, name, texts):
    """Each text, saved as a file of that name, with each rule that rates it medium or high."""
    files = {f"{number}/{name}": text for number, text in enumerate(texts)}
    rows = audited(folder, files).select("locator", "rule_id", "severity").rows()
    return {
        (files[place.split(":")[0]], rule_id)
        for place, rule_id, severity in rows
        if severity in ("medium", "high")
    }
