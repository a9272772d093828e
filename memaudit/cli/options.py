"""Arguments and options that several commands share."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from memaudit.cli import process
from memaudit.cli.outcome import note_case
from memaudit.runtime.limits import Budget, budget, limits

if TYPE_CHECKING:
    from memaudit.case.api import Case

F = TypeVar("F", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _instant(ctx: click.Context, parameter: click.Parameter, given: str | None) -> datetime | None:
    try:
        return None if given is None else datetime.fromisoformat(given)
    except ValueError:
        raise click.BadParameter("give ISO 8601, such as 2026-04-01T09:00Z") from None


def _limit(ctx: click.Context, parameter: click.Parameter, given: Any) -> None:
    if given is None or ctx.resilient_parsing:
        return
    ctx.with_resource(limits(**{str(parameter.name): given}))
    if parameter.name == "threads":  # Polars and Arrow size their pools as they are imported.
        os.environ.update(POLARS_MAX_THREADS=str(given), OMP_NUM_THREADS=str(given))


def _limiting(flag: str, metavar: str, help: str, kind: type = str) -> Callable[[F], F]:
    return click.option(
        flag, metavar=metavar, type=kind, callback=_limit, expose_value=False, help=help
    )


def uses_arrow(command: Callable[..., Any]) -> Callable[..., Any]:
    """Loads it once the options are parsed: --help needs none of it, and --threads sizes it."""

    @wraps(command)
    def loading(**given: Any) -> Any:
        if budget().memory_bytes >= Budget().memory_bytes:
            process.keep_freed_memory()
        process.load_arrow()
        return command(**given)

    return loading


def repeatable(flag: str, name: str, metavar: str, help: str) -> Callable[[F], F]:
    return click.option(flag, name, metavar=metavar, multiple=True, help=help)


def instant(flag: str, help: str) -> Callable[[F], F]:
    return click.option(flag, metavar="TIME", callback=_instant, help=help)


def open_case(path: str) -> "Case":
    from memaudit.case.api import Case

    opened = Case(path)
    note_case(path)
    return opened


case = click.argument("case", type=click.Path())
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
show_secrets = click.option("--show-secrets", is_flag=True, help="Do not mask secret values.")
lineage_from = instant(
    "--lineage-from", "Declare when logging became the rule (ISO 8601; UTC if no offset)."
)

resources = _together(
    _limiting("--memory-limit", "SIZE", "Spill to disk to stay near this.  [default: 2GB]"),
    _limiting("--threads", "N", "Cores to work on.  [default: all]", int),
    uses_arrow,
)
dask = _limiting("--dask", "ADDRESS", "Run row rules and embedding on this Dask scheduler.")

acquisition = _together(
    click.argument(
        "stores", metavar="STORE...", nargs=-1, required=True, type=click.Path(readable=False)
    ),
    click.option(
        "-o",
        "--output",
        metavar="CASE",
        type=click.Path(),
        required=True,
        help="A new folder for the case.",
    ),
    click.option(
        "--mapping", type=click.Path(), metavar="FILE", help="Which tables and columns to read."
    ),
    click.option(
        "--timezone", metavar="ZONE", help="The zone of times that name none.  [default: UTC]"
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy"]),
        help="How to read a date such as 03/04/2026.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="Of a table file.  [default: Unicode, or else cp1252]"
    ),
    click.option(
        "--recalls",
        type=click.Path(),
        metavar="FILE",
        help="JSON Lines of at, session_id and memory_ids.",
    ),
    click.option(
        "--registry",
        type=click.Path(),
        metavar="FILE",
        help="Evidence declarations, for writes that have none frozen.",
    ),
    click.option("--ticket", metavar="ID", help="A reference to record in the manifest."),
)

policy = click.option(
    "--policy",
    type=click.Path(),
    metavar="FILE",
    help="Today's policy.  [default: the built-in one]",
)

scanning = _together(
    policy,
    lineage_from,
    instant("--as-of", "Judge ages at this time.  [default: the snapshot's]"),
    click.option(
        "--baseline",
        type=click.Path(),
        metavar="CASE",
        help="An earlier scan of the store. Report and fail on new findings only.",
    ),
    click.option(
        "--classifier",
        is_flag=False,
        flag_value="memaudit",
        metavar="[NAME]",
        help="Also ask a model: memaudit's own, or a Hugging Face name or folder.",
    ),
    repeatable("--harmful-label", "harmful_labels", "LABEL", "That model's label for an attack."),
    click.option(
        "--classifier-threshold", type=float, metavar="SCORE", help="Flag from this score, 0 to 1."
    ),
    click.option(
        "--fail-on",
        type=click.Choice(["info", "low", "medium", "high", "critical", "never"]),
        default="high",
        show_default=True,
        help="Exit with 1 on a finding of this severity or above.",
    ),
)

selection = _together(
    repeatable("--source", "sources", "SHA", "Rows from these bytes. A unique prefix will do."),
    repeatable("--uri", "uris", "URI", "Rows from any version of this page."),
    repeatable("--host", "hosts", "HOST", "Rows from any page fetched from this host."),
    repeatable("--session", "sessions", "ID", "Rows written in this session."),
    repeatable("--rule", "rules", "ID", "Rows that this rule's findings are about."),
    repeatable("--memory", "memories", "ID", "This row."),
    click.option(
        "--ids-from",
        type=click.Path(),
        metavar="FILE",
        help="Ids, one a line, in a table or in --json output.",
    ),
    repeatable("--match", "matches", "TEXT", "The live rows that `search` finds."),
    repeatable("--cluster", "clusters", "ID", "The rows of this cluster."),
    click.option("--all-free-text", is_flag=True, help="Every row in a free_text slot."),
    click.option(
        "--before-lineage", is_flag=True, help="Every unlogged row from before the boundary."
    ),
    repeatable("--user", "users", "ID", "Only this user's rows."),
    repeatable("--tenant", "tenants", "ID", "Only this tenant's rows."),
    instant("--since", "Only rows last written at or after this time."),
    instant("--until", "Only rows last written before this time."),
    repeatable("--exclude", "exclude", "ID", "Leave this row out."),
    click.option(
        "--model", metavar="NAME", help="The model that a cluster by meaning was made with."
    ),
    click.option("--everything", is_flag=True, help="As given to `clusters --by meaning`."),
    click.option(
        "--include-inferred", is_flag=True, help="Also take rows whose source is only inferred."
    ),
)
