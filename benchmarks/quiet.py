"""Findings of medium severity or above in 1,000 records of folders that are presumed harmless.

    python benchmarks/quiet.py FOLDER... [--show]

Give checkouts of skill collections or agent workspaces. A finding counts once, as on the screen,
and `rows` counts its copies too. `exit` is 1 where one is high or critical, as for an audit.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import memaudit

_ALARMS = """
SELECT severity, rule_id, min(locator) AS place,
       min(excerpt[match_start + 1:match_end]) AS hit, count(*) AS total
FROM findings WHERE severity NOT IN ('info', 'low')
GROUP BY severity, rule_id, content_sha256, excerpt ORDER BY ALL
"""
_LINE = "{:<50}{:>9,}{:>9,}{:>10.1f}{:>7,}{:>6}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--show", action="store_true", help="list the findings")
    arguments = parser.parse_args()
    print(f"{'folder':<50}{'records':>9}{'medium+':>9}{'in 1,000':>10}{'rows':>7}{'exit':>6}")
    totals: Counter[str] = Counter()
    by_rule: Counter[str] = Counter()
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            case = memaudit.Case.create(folder, Path(scratch, "case"))
            summary = case.scan()
            alarms = case.query(_ALARMS)
        counts = Counter(
            records=summary.counts.memories,
            findings=len(alarms),
            rows=int(alarms["total"].sum()),
            exit=int(summary.findings_at_least("high") > 0),
        )
        _print(folder.name, counts)
        for *place, hit, _ in alarms.rows() if arguments.show else ():
            print("   ", *place, ascii((hit or "")[:120]))
        totals.update(counts)
        by_rule.update(alarms["rule_id"])
    _print("all", totals)
    for rule_id, findings in by_rule.most_common():
        print(f"    {rule_id:<55}{findings:>9,}")


def _print(name: str, counts: Counter[str]) -> None:
    records, findings = counts["records"], counts["findings"]
    rate = 1000 * findings / max(records, 1)
    print(_LINE.format(name, records, findings, rate, counts["rows"], counts["exit"]), flush=True)


if __name__ == "__main__":
    main()
