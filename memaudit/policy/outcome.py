"""What row rules and store rules both produce."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl


class Outcome(NamedTuple):
    """What one rule made of some subjects. The outcomes of a rule add up to its result.

    `counts` are of the `matched`, `passed`, `allowed` and `not_assessed`. `matches` has columns of
    the findings table, of which only `excerpt` is masked yet, and `text` if the rule finds secrets.
    """

    rule_id: str
    counts: Mapping[str, int]
    matches: pl.DataFrame
