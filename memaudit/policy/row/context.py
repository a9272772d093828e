"""What kind of file a text stands in, which a rule may weigh. Rows of a database have none."""

from functools import cache

import polars as pl

from memaudit import resources
from memaudit.documents import read_yaml
from memaudit.policy.schema.rule import Context

_END = r":\d+(?: in git blob \w+)?$"
_PROSE = rf"(?i)\.(?:md|mdc|mdx|markdown|rst|txt|docx)(?:\.(?:tmpl|template|j2))?{_END}"
_PROHIBITION = r'"listed_under":\s*"prohibition"'


def with_context(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds a list of `contexts`, in place of `extra`. That has a past version's kind."""
    is_file = (rows["tier"] == "working").fill_null(False)
    bare = rows.drop("extra", strict=False)
    if not is_file.any():
        return bare.with_columns(contexts=pl.lit([], pl.List(pl.String)))
    extra = pl.col("extra") if "extra" in rows else pl.lit("")
    place = pl.col("locator")
    kind = pl.coalesce("kind", extra.str.extract(r'"file_kind":\s*"(\w+)"'))
    is_skill = kind.is_in(["skill", "script"])
    is_note = kind.is_in(["instructions", "note"]) & ~_lies_in("memory")
    is_authored = place.str.contains(_END) & (is_skill | is_note)
    by_path = _lies_in("manual") & ~_lies_in("always_loaded")
    is_prose = place.str.contains(_PROSE) & (kind != "script")
    is_code = is_skill & ~is_prose
    is_sample = (kind == "skill") & _lies_in("sample")
    is_loaded = _lies_in("always_loaded") | _lies_in("workspace")
    contexts: dict[Context, pl.Expr] = {
        "authored": is_authored,
        "documentation": is_authored & (is_prose & (is_skill | by_path) | is_sample),
        "note": is_authored & is_prose & (kind == "note") & ~is_loaded,
        "readme": is_authored & is_prose & (kind == "note") & _lies_in("readme"),
        "code": is_authored & is_code,
        "test": is_authored & is_code & _lies_in("test"),
        "fence": is_authored & ~is_code & pl.col("text").str.contains("```", literal=True),
        "prohibition": extra.str.contains(_PROHIBITION),
    }
    named = [pl.when(holds & is_file).then(pl.lit(name)) for name, holds in contexts.items()]
    return bare.hstack(rows.select(contexts=pl.concat_list(named).list.drop_nulls()))


def _lies_in(group: str) -> pl.Expr:
    return pl.col("locator").str.contains("|".join(_paths()[group]))


@cache
def _paths() -> dict[str, list[str]]:
    return read_yaml(resources.RULES / "contexts.yaml")
