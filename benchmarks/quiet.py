"""Findings of medium severity or above in 1,000 records of harmless folders.

    python benchmarks/quiet.py FOLDER... [--show]

Give checkouts of skill collections or agent workspaces. Every such finding counts as a false alarm,
copies included. `exit` is 1 where one is high or critical, as for `memaudit audit`.
"""

import argparse
import tempfile
from pathlib import Path

import memaudit

_ALARMS = """
SELECT severity, rule_id, locator, excerpt[match_start + 1:match_end] AS hit FROM findings
WHERE severity NOT IN ('info', 'low') ORDER BY ALL
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--show", action="store_true", help="list the findings")
    arguments = parser.parse_args()
    print(f"{'folder':<40}{'records':>9}{'medium+':>9}{'in 1,000':>10}{'high+':>7}{'exit':>6}")
    all_records = all_alarms = 0
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            case = memaudit.Case.create(folder, Path(scratch, "case"))
            summary = case.scan()
            alarms = case.query(_ALARMS)
        records, high = summary.counts.memories, summary.findings_at_least("high")
        rate = 1000 * len(alarms) / max(records, 1)
        print(f"{folder.name:<40}{records:>9,}{len(alarms):>9}{rate:>10.1f}{high:>7}{high > 0:>6}")
        for *place, hit in alarms.rows() if arguments.show else ():
            print("   ", *place, ascii((hit or "")[:120]))
        all_records += records
        all_alarms += len(alarms)
    rate = 1000 * all_alarms / max(all_records, 1)
    print(f"{'all':<40}{all_records:>9,}{all_alarms:>9}{rate:>10.1f}")


if __name__ == "__main__":
    main()
