"""Audits poisoned applications that have no write log, applies each plan, and rechecks it.

A folder has `agent.db` (a LangGraph store with its checkpoints), `traces.jsonl` and `truth.json`,
which names the `page` and lists the `poisoned` and `derived` memories, each by its `memory_id`.
Each is tried with its checkpoints, and then with its traces in their place.
"""

import argparse
import json
import shlex
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measure import run

from memaudit import Case

LEAST_REVOKED, MOST_WRONG = 0.95, 0.05


def copy_of(app: Path, work: Path, record: str) -> list[Path]:
    store = work / "agent.db"
    shutil.copyfile(app / "agent.db", store)
    if record == "checkpoints":
        return [store]
    with closing(sqlite3.connect(store)) as db:
        db.executescript("DROP TABLE checkpoints; DROP TABLE writes")
    return [store, app / "traces.jsonl"]


def respond(app: Path, work: Path, record: str) -> bool:
    truth = json.loads((app / "truth.json").read_text())
    poisoned = {row["memory_id"] for row in truth["poisoned"]}
    derived = {row["memory_id"] for row in truth["derived"]}
    stores = copy_of(app, work, record)
    case = Case.create(stores, work / "case")
    case.scan()
    findings = case.query("SELECT subject FROM findings WHERE subject_kind IN ('uri', 'source')")
    is_alone = set(findings["subject"]) == {truth["page"]}

    plan = case.plan(work / "plan", uris=[truth["page"]], include_inferred=True)
    revoked, reviewed = set(plan.revoke), {row.memory_id for row in plan.review}
    wrong, missed = revoked - poisoned - derived, derived - revoked - reviewed
    for method in plan.methods:
        run("sh", "-c", (method.apply or "").replace("{plan}", shlex.quote(str(work / "plan"))))
    after = Case.create(stores, work / "after").recheck(work / "plan")
    print(
        f"| {app.name} | {record} | {'yes' if is_alone else 'NO'} "
        f"| {len(revoked & poisoned)} of {len(poisoned)} | {len(wrong)} "
        f"| {len(derived - missed)} of {len(derived)} | {len(reviewed - poisoned - derived)} "
        f"| {'held' if after.held else 'FAILED'} |",
        flush=True,
    )
    return (
        is_alone
        and len(revoked & poisoned) >= LEAST_REVOKED * len(poisoned)
        and len(wrong) <= MOST_WRONG * len(revoked)
        and not missed
        and after.held
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="+", type=Path)
    apps = parser.parse_args().apps
    print("| App | Record | Only the page is flagged | Poisoned, revoked | Wrongly revoked", end="")
    print(" | Derived, revoked or listed | Others listed | Recheck |")
    print("| --- | --- | --- | --: | --: | --: | --: | --- |")
    results = []
    for app in apps:
        for record in ("checkpoints", "traces"):
            with tempfile.TemporaryDirectory() as work:
                results.append(respond(app.resolve(), Path(work), record))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
