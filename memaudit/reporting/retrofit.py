"""What a retrofit says to a person: its verdict, the options side by side, and the steps."""

from pathlib import Path

from memaudit.documents import Document
from memaudit.reporting.incident.advice import command
from memaudit.reporting.incident.models import Step
from memaudit.retrofit.options_models import Retrofit
from memaudit.text.wording import counted

NO_RECOVERY = (
    "Old lineage cannot be recovered, and none is made up: "
    "an unlogged row can only be kept or revoked."
)


class Measure(Document):
    """One line of the comparison: a value for each option."""

    label: str
    values: list[str]


class RetrofitReport(Document):
    retrofit: Retrofit
    verdict: str
    no_recovery: str = NO_RECOVERY
    measures: list[Measure]
    cautions: list[str]
    next_steps: list[Step]


def retrofit_report(retrofit: Retrofit, folder: Path) -> RetrofitReport:
    return RetrofitReport(
        retrofit=retrofit,
        verdict=_verdict(retrofit),
        measures=_measures(retrofit),
        cautions=_cautions(retrofit),
        next_steps=_steps(retrofit, folder),
    )


def _verdict(retrofit: Retrofit) -> str:
    today = retrofit.today
    if not today.rows:
        return "The store has no live memories, so no option selects anything."
    total = counted(today.rows, "live memory")
    verb = "has" if today.unattributable == 1 else "have"
    return f"{today.unattributable:,} of {total} {verb} no entry in a write log."


def _measures(retrofit: Retrofit) -> list[Measure]:
    options = retrofit.options
    counts = {
        "Rows revoked": [each.rows for each in options],
        "Users touched": [each.users_touched for each in options],
        "Users left with nothing": [each.users_left_with_nothing for each in options],
        "Unattributable rows that remain": [each.unattributable_remaining for each in options],
        "Rows listed for review": [each.to_review for each in options],
    }
    lines = {label: [f"{number:,}" for number in numbers] for label, numbers in counts.items()}
    if rates := [each.hit_rate for each in options if each.hit_rate]:
        hits = f"Hits in {counted(rates[0].retrievals, 'retrieval')} (now {rates[0].hits_before:,})"
        lines[hits] = [f"{rate.hits_after:,}" for rate in rates]
        lines[f"Hit rate (now {rates[0].before:.2%})"] = [f"{rate.after:.2%}" for rate in rates]
        lines["Change, in points"] = [f"{100 * rate.change:.2f}" for rate in rates]
    else:
        lines["Change in retrieval hit rate"] = [retrofit.retrieval.status] * len(options)
    return [Measure(label=label, values=values) for label, values in lines.items()]


def _cautions(retrofit: Retrofit) -> list[str]:
    """Each warning of a plan once, after the options that it holds for."""
    names: dict[str, list[str]] = {}
    for option in retrofit.options:
        for warning in option.warnings:
            names.setdefault(warning, []).append(option.name)
    return [f"{', '.join(own)}: {warning}" for warning, own in names.items()]


def _steps(retrofit: Retrofit, folder: Path) -> list[Step]:
    files = retrofit.migration.files
    advice = []
    if "migrate.sql" in files:
        advice += [
            "Read migrate.sql, and run it with the database's own client. It changes no existing "
            "row, and is safe to run twice.",
            "Send every write of the application through memaudit.gate, so that it is logged.",
        ]
    elif files:
        advice += [
            "This store cannot hold a log. Make one beside it: run migrate-sqlite.sql on a new "
            "file, or migrate-postgres.sql on a database.",
            "Wrap the application's memory object in memaudit.adapters.guard, and each request in "
            "memaudit.gate.turn, so that every write is judged and logged.",
        ]
    advice.append(
        "Choose an option, or keep the old rows. Each option's own report.html has samples, "
        "and the commands that apply it. Rows written since this snapshot are in no plan."
    )
    steps = [Step(advice=each) for each in advice]
    mapping = ["--mapping", folder / "mapping.yaml"] if "mapping.yaml" in files else []
    stores = ["STORE", "LOG"] if files and not mapping else ["STORE"]
    steps += [
        Step(
            advice="Audit again, with your policy" + (", to see coverage climb." if files else "."),
            command=command("audit", *stores, *mapping, "-o", "NEW_CASE"),
        ),
        Step(
            advice="Check that the option held.",
            command=command("recheck", folder / "OPTION", "NEW_CASE"),
        ),
    ]
    last = {
        "alembic_revision.py": "With Alembic, use alembic_revision.py in place of migrate.sql.",
        "grants.sql": "In PostgreSQL, grants.sql makes a role that only appends to the log, and "
        "one that only reads it.",
        "enforce.sql": "Optional: once new rows show no gaps and you need no rollback, run "
        "enforce.sql. The database then refuses a memory that has no log entry.",
        "retention.sql": "Run retention.sql on a schedule, to drop old entries of the log.",
    }
    return steps + [Step(advice=says) for name, says in last.items() if name in files]
