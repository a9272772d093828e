"""Deletes the records in targets.jsonl from CrewAI's LanceDB table. A dry run without --apply.

Needs lancedb, in the application's version.
"""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Store:
    def __init__(self, settings: Json) -> None:
        folder = Path(settings["store"] or settings["location"]).resolve()
        if folder.suffix != ".lance" or not (folder / "_versions").is_dir():
            raise FileNotFoundError(f"{folder} is no table. Name its .lance folder with --store")
        import lancedb

        self.table = lancedb.connect(folder.parent).open_table(folder.stem)

    def rows(self, target: Json) -> list[Json]:
        found: list[Json] = self.table.search().where(with_id(target)).limit(None).to_list()
        return found

    def inspect(self, target: Json) -> Json | str:
        if not (rows := self.rows(target)):
            return "already gone"
        hashes = {hashlib.sha256((row["content"] or "").encode()).hexdigest() for row in rows}
        if target["sha256"] not in hashes:
            return "changed since the snapshot"
        return "another record has its id" if len(hashes) > 1 else {"rows": rows}

    def revoke(self, target: Json, saved: Json) -> None:
        self.table.delete(with_id(target))

    def obstacle(self, target: Json, saved: Json) -> str | None:
        return "its id is in use" if self.rows(target) else None

    def restore(self, target: Json, saved: Json) -> None:
        self.table.add(saved["rows"])


def with_id(target: Json) -> str:
    quoted = target["id"].replace("'", "''")
    return f"id = '{quoted}'"


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import runner

    sys.exit(runner.main(Store))
