"""Where in a file a text stands, which a rule may weigh. Rows of a database have no context."""

import polars as pl

_PROSE = r"(?i)\.(?:md|mdc|mdx|markdown|rst|txt|docx)(?::\d+)?(?: in git blob \w+)?$"
# Past versions have no kind, so the path must say as much as it can.
_MANUAL = (
    r"(?i)(?:^|/)(?:(?:skills|docs?|references?|commands|issue_template)/"
    r"|(?:skill|readme|install|changelog|contributing|pull_request_template)[\w.-]*(?:[: ]|$))"
)
_LOADED = r"(?i)(?:^|/)(?:(?:agents?|memory)\.md|memory(?:-bank)?/)"
_PROHIBITION = r'"listed_under":\s*"prohibition"'


def with_context(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `in_documentation` and `in_prohibition`. The second comes from `extra`, if given."""
    is_file = (rows["tier"] == "working").fill_null(False)
    if not is_file.any():
        return rows.drop("extra", strict=False).with_columns(
            in_documentation=False, in_prohibition=False
        )
    place, kind = pl.col("locator"), pl.col("kind").fill_null("note")
    by_path = (kind == "note") & place.str.contains(_MANUAL) & ~place.str.contains(_LOADED)
    is_manual = place.str.contains(_PROSE) & ((kind == "skill") | by_path)
    extra = pl.col("extra") if "extra" in rows else pl.lit("")
    return rows.with_columns(
        in_documentation=(is_manual & is_file).fill_null(False),
        in_prohibition=(extra.str.contains(_PROHIBITION) & is_file).fill_null(False),
    ).drop("extra", strict=False)
