"""A record is cut from a JSON document by the pointer in its locator."""

import re

from memaudit.plans.renderers.base import SCRIPTS
from memaudit.plans.renderers.file_records import Anchor, FileRecords, Layout, Removal, Row

_POINTER = re.compile(r"(?s)(.*?)(?:\[(\d+):(\d+)\])?")


class DocumentLayout(Layout):
    script = SCRIPTS / "document_cuts.py"
    stands_alone = True

    def anchors(self, row: Row) -> set[Anchor]:
        return set()

    def removal(self, row: Row, records: FileRecords) -> Removal:
        found = _POINTER.fullmatch(row["locator"].removeprefix(f"{row['container']} #"))
        assert found is not None
        pointer, start, end = found.groups()
        cut = {
            "file": records.file_name(row["container"]),
            "line": 0,  # A cut without one takes the whole file.
            "keys": [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]],
            "span": end and [int(start), int(end)],
            "digest": row["content_sha256"][:12],
        }
        return Removal([cut], [])
