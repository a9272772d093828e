"""A hook or a server is cut from its settings file by its keys or its lines."""

import json

from memaudit.plans.renderers.base import SCRIPTS
from memaudit.plans.renderers.file_records import Anchor, FileRecords, Layout, Removal, Row


class SettingsLayout(Layout):
    script = SCRIPTS / "settings_cuts.py"

    def anchors(self, row: Row) -> set[Anchor]:
        return set()

    def removal(self, row: Row, records: FileRecords) -> Removal:
        place = json.loads(row["extra"])["entry"]
        return Removal([{"file": records.file_name(row["container"]), "line": 0} | place], [])

    @classmethod
    def warnings(cls, rows: list[Row], records: FileRecords) -> list[str]:
        return ["A running agent keeps its hooks and servers. Stop it before the script runs."]
