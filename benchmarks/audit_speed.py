"""How long `memaudit audit` takes, as a multiple of merely fetching the store's rows.

python benchmarks/audit_speed.py STORE [--larger STORE] [--runs 3] [OPTIONS OF AUDIT]

STORE is a SQLite file or a PostgreSQL URL. With --larger, the audit of that store is compared with
the audit of the first.
"""

import argparse
from pathlib import Path

from measure import Usage, audit, fetch_postgres, fetch_sqlite, typical, use_two_cores


def fetch(store: str) -> Usage:
    return fetch_postgres(store) if "://" in store else fetch_sqlite(Path(store))


def show(name: str, usage: Usage, baseline: Usage) -> None:
    print(
        f"{name:<8}{usage.seconds:7.1f} s {usage.seconds / baseline.seconds:6.2f} x"
        f"{usage.cpu_seconds:7.1f} CPU s {usage.peak_gb:6.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("store")
    parser.add_argument("--larger")
    parser.add_argument("--runs", type=int, default=3)
    arguments, options = parser.parse_known_args()
    print(use_two_cores())
    # Taking turns spreads any noise over both.
    turns = [
        (fetch(arguments.store), audit(arguments.store, *options)) for _ in range(arguments.runs)
    ]
    fetched, audited = map(typical, zip(*turns, strict=True))
    show("fetch", fetched, fetched)
    show("audit", audited, fetched)
    if arguments.larger:
        show("larger", audit(arguments.larger, *options), audited)


if __name__ == "__main__":
    main()
