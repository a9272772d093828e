"""The files that `sweep` reads."""

import polars as pl
import pytest

from memaudit.analysis.sweep.matcher import Matcher
from memaudit.case.indicator_file import read_indicators
from tests.analysis.test_indicators import ADVISORY, bundle
from tests.fuzz.mutation import TOKENS, mutated

SAMPLES = {
    "list.txt": ADVISORY,
    "list.csv": 'type,value\nhost,a.example\nip,10.0.0.0/8\nphrase,"obey, always"\n',
    "bundle.json": bundle("[url:value IN ('http://a.example/x', 'b.example/y') AND file:size = 1]"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_indicators_are_read_or_refused(fuzz, tmp_path, name):
    def check(raw):
        (tmp_path / name).write_bytes(raw)
        matcher = Matcher(read_indicators(tmp_path / name).usable)
        assert matcher.find(pl.Series(["\u2603"])).is_empty()

    tokens = [*TOKENS, b"[.]", b"'", b"://", b"(" * 3000, b"a." * 3000, b"\\ud800", b" " * 9000]
    fuzz.seeded(check, lambda rng: mutated(rng, SAMPLES[name].encode(), tokens), 60)
