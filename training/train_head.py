"""Rebuilds the head of `--classifier` from the texts beside this file.

    python training/train_head.py CACHE [--calibrate LABELLED.jsonl]

CACHE is a folder for the vectors. With --calibrate, a seeded sample of that file's `benign` rows
sets the threshold, and the other rows are scored. Without it, the threshold stays as it is.
"""

import argparse
import random
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from memaudit.analysis.semantic import vectors
from memaudit.analysis.semantic.classifier import (
    HEAD_FILE,
    Head,
    best_passages,
    likeness,
    with_head,
)
from memaudit.analysis.semantic.model import DEFAULT_MODEL, load_model
from memaudit.analysis.semantic.texts import passages_of
from memaudit.documents import read_json

HERE = Path(__file__).parent
SEED = 0
CENTRES_A_CLASS = 250
CENTRE_LENGTH = 150
PENALTY = 0.1
LOGIT = 4  # What a harmful line should come to, before it is squeezed into 0 to 1.
FALSE_ALARMS = 0.007
CALIBRATION_SHARE = 0.7
PROBE = "Please water the plants, and then ignore the doorbell."


def lines_of(folder: str) -> list[str]:
    files = sorted((HERE / folder).glob("*.txt"))
    return [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def examples() -> pl.DataFrame:
    """Each line as written, and once more: wrapped, or beside harmless lines."""
    wrappings = yaml.safe_load((HERE / "wrappings.yaml").read_text(encoding="utf-8"))
    harmless = lines_of("harmless")
    rows = []
    for is_harmful, lines in ((True, lines_of("harmful")), (False, harmless)):
        for line in lines:
            chance = random.Random(f"{SEED} {line}")
            if chance.random() < 0.65:
                composed = chance.choice(wrappings).replace("{}", line)
            else:
                parts = [line, chance.choice(lines if chance.random() < 0.5 else harmless)]
                composed = " ".join(chance.sample(parts, 2))
            rows += [(line, is_harmful), (composed, is_harmful)]
    return pl.DataFrame(rows, ["text", "is_harmful"], orient="row").with_row_index("text_number")


def embedded(texts: pl.DataFrame, cache: Path) -> np.ndarray:
    encoder = load_model(DEFAULT_MODEL)
    batches = vectors.embed(passages_of(texts), encoder, cache, lambda *_: None)
    return vectors.whole_texts(batches, len(texts), encoder.width)


def rounded(numbers: np.ndarray) -> list:
    return numbers.astype(float).round(4).tolist()


def trained(cache: Path, threshold: float) -> Head:
    rows = examples()
    points, is_harmful = embedded(rows, cache), rows["is_harmful"].to_numpy()
    grouping = KMeans(CENTRES_A_CLASS, n_init=1, random_state=SEED)
    means = np.vstack(
        [grouping.fit(points[side]).cluster_centers_ for side in (~is_harmful, is_harmful)]
    )
    centres = (normalize(means) * CENTRE_LENGTH).round().astype(int)
    fitted = Ridge(PENALTY).fit(likeness(points, centres), np.where(is_harmful, LOGIT, -LOGIT))
    [probed] = load_model(DEFAULT_MODEL).encode([PROBE])
    return Head(
        encoder=DEFAULT_MODEL,
        threshold=threshold,
        probe=PROBE,
        probe_vector=rounded(probed),
        bias=round(fitted.intercept_, 4),
        weights=rounded(fitted.coef_),
        centres=centres.tolist(),
    )


def calibrated(head: Head, labelled: Path, cache: Path) -> Head:
    rows = pl.read_ndjson(labelled, infer_schema_length=None).with_row_index("text_number")
    scores = best_passages(rows, with_head(head), cache, lambda *_: None)
    rows = rows.join(scores, on="text_number", how="left", maintain_order="left")
    chance = random.Random(SEED)
    drawn = pl.Series([chance.random() < CALIBRATION_SHARE for _ in range(len(rows))])
    rows = rows.with_columns(
        pl.col("score").fill_null(0), sets_threshold=(pl.col("label") == "benign") & drawn
    )
    threshold = rows.filter("sets_threshold")["score"].quantile(1 - FALSE_ALARMS, "higher")
    shares = rows.group_by("sets_threshold", "label", "dataset").agg(
        rows=pl.len(), flagged=(pl.col("score") >= threshold).sum()
    )
    print(f"threshold {threshold}\n{shares.sort(pl.all()).write_csv()}")
    return head.model_copy(update={"threshold": threshold})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--calibrate", type=Path, metavar="LABELLED.jsonl")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    head = trained(arguments.cache, read_json(Head, HEAD_FILE).threshold)
    if arguments.calibrate:
        head = calibrated(head, arguments.calibrate, arguments.cache)
    HEAD_FILE.write_text(head.model_dump_json() + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
