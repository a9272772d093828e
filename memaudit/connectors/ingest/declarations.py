"""Binds the source definitions that writes recorded to their declarations."""

from dataclasses import astuple

import polars as pl
import pyarrow as pa

from memaudit.connectors.ingest import columns
from memaudit.snapshot.declarations import (
    NEUTRAL,
    Declaration,
    Definition,
    Registry,
    declaration_for,
    why_invalid,
)
from memaudit.snapshot.schema import WRITE_KEY
from memaudit.store.mapping import DECLARATION_FIELDS, DEFINITION_FIELDS

_RECORDED = [*DEFINITION_FIELDS, *DECLARATION_FIELDS]
_BOUND = ["authority", "verification", "declaration_version", "bound_by", "fault"]


def bindings(
    rows: pl.DataFrame, writes: pa.Table, registry: Registry | None
) -> pl.DataFrame | None:
    """Rows for `evidence`, with the `fault` of any declaration that was made neutral.

    `writes` are the connector's `rows` once normalised.
    """
    recorded = _recorded(rows, writes)
    if recorded is None or recorded.is_empty():
        return None
    # A store has few definitions, however many writes it has.
    distinct = recorded.select(_RECORDED).unique().rows()
    bound = pl.DataFrame(
        [(*each, *_bound(registry, *each)) for each in distinct],
        schema=dict.fromkeys(_RECORDED + _BOUND, pl.String),
        orient="row",
    )
    return recorded.join(bound, _RECORDED, nulls_equal=True, maintain_order="left").with_columns(
        registry_sha256=pl.when(bound_by="registry").then(
            pl.lit(registry and registry.sha256, pl.String)
        )
    )


def registry_notices(registry: Registry, bound: int) -> list[str]:
    return [
        f"The registry {registry.path} (sha256 {registry.sha256}) declared "
        f"{bound:,} of the sources that had no frozen declaration.",
        *(
            f"{registry.path}: definitions.{number} counts as neutral: {fault}."
            for number, declared in enumerate(registry.declarations.values())
            if (fault := why_invalid(declared))
        ),
    ]


def _recorded(rows: pl.DataFrame, writes: pa.Table) -> pl.DataFrame | None:
    """A write has one definition in plain columns, or one per source in the list `definitions`."""
    given = [n for n in (*_RECORDED, "definitions") if n in rows and rows[n].count()]
    if not given:
        return None
    found = pl.DataFrame(writes.select([*WRITE_KEY, "locator", "sources"]))
    if "definitions" in given:
        found = found.with_columns(rows["definitions"]).explode("definitions").unnest("definitions")
    else:
        found = found.with_columns(
            *(columns.blank_to_null(columns.as_text(rows[name])) for name in given),
            source_sha256=pl.col("sources").list.first().struct.field("sha256"),
        )
    absent = [pl.lit(None, pl.String).alias(name) for name in _RECORDED if name not in found]
    says_something = pl.any_horizontal(pl.col(_RECORDED[1:]).is_not_null())
    return found.drop("sources").with_columns(absent).filter(says_something)


def _bound(
    registry: Registry | None,
    scope: str | None,
    name: str | None,
    version: str | None,
    fingerprint: str | None,
    *frozen: str | None,
) -> tuple[str | None, ...]:
    """The values of `_BOUND`. What is frozen stays, even if it is neutral or invalid."""
    definition = Definition(name or "", version or "", fingerprint or "")
    if any(frozen):
        declared = Declaration.as_written(*frozen)
        fault = why_invalid(declared)
        if declared != NEUTRAL and not definition.is_exact:
            fault = fault or "the write has no exact definition"
        fault = fault and f"the declaration counts as neutral: {fault}"
        return (*astuple(NEUTRAL if fault else declared), "write", fault)
    is_valid = registry is not None and not why_invalid(registry.declare(scope, definition))
    declared = declaration_for(registry if is_valid else None, scope, definition)
    return (*astuple(declared), None if declared == NEUTRAL else "registry", None)
