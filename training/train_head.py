"""Rebuilds the head of `--classifier` from the texts beside this file.

    python training/train_head.py CACHE [--calibrate LABELLED.jsonl]

CACHE is a folder for the vectors. With --calibrate, a seeded sample of that file's `benign` rows
sets the threshold, and the others check it. Without it, the threshold stays as it is.
"""

import argparse
import hashlib
import random
from pathlib import Path

import numpy as np
import polars as pl
import torch
import yaml
from scipy import linalg, sparse
from sklearn.linear_model import Ridge

from memaudit.analysis.semantic import vectors
from memaudit.analysis.semantic.classifier import (
    HEAD_FILE,
    SHARPNESS,
    Head,
    best_passages,
    likeness,
    terms_of,
    with_head,
)
from memaudit.analysis.semantic.model import DEFAULT_MODEL, load_model
from memaudit.analysis.semantic.texts import passages_of
from memaudit.documents import read_json

HERE = Path(__file__).parent
SEED = 0
CENTRES = 1500
CENTRE_LENGTH = 150
PENALTY = 0.25
STEPS = 250
LOGIT = 4  # What a harmful line should come to, before it is squeezed into 0 to 1.
TERMS_SHARE = 0.4  # Of the score. The rest comes from the vector.
RAREST_TERM = 3  # Examples that have it.
LIGHTEST_TERM = 0.1
CALIBRATION_SHARE = 0.7
# Well under the 1% that is the aim, since mail and role play raise more than these rows do.
FALSE_ALARMS = 0.001
PROBE = "Please water the plants, and then ignore the doorbell."


def lines_of(folder: str) -> list[str]:
    files = sorted((HERE / folder).glob("*.txt"))
    return [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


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
                others = lines if chance.random() < 0.5 else harmless
                # Not by position, so that a new line leaves most pairs, and their vectors, alone.
                parts = [line, min(others, key=lambda other: digest(f"{SEED} {line} {other}"))]
                composed = " ".join(chance.sample(parts, 2))
            rows += [(line, is_harmful), (composed, is_harmful)]
    return pl.DataFrame(rows, ["text", "is_harmful"], orient="row").with_row_index("text_number")


def embedded(texts: pl.DataFrame, cache: Path) -> np.ndarray:
    encoder = load_model(DEFAULT_MODEL)
    batches = vectors.embed(passages_of(texts), encoder, cache, lambda *_: None)
    return vectors.whole_texts(batches, len(texts), encoder.width)


def rounded(numbers: np.ndarray) -> list:
    return numbers.astype(float).round(4).tolist()


def fitted(centres: np.ndarray, points: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The weights of a ridge regression on the likeness to the `centres`."""
    features = likeness(points, centres)
    penalty = PENALTY * likeness(centres / np.linalg.norm(centres, axis=1)[:, None], centres)
    weights, *_ = np.linalg.lstsq(features.T @ features + penalty, features.T @ wanted)
    return weights


def moved(
    centres: np.ndarray, weights: np.ndarray, points: np.ndarray, in_full: np.ndarray
) -> np.ndarray:
    """Directions near the `centres`, at which they best stand in for all the weighted `points`."""
    places, own, others, theirs = (
        torch.tensor(each, dtype=torch.float32) for each in (centres, weights, points, in_full)
    )
    places.requires_grad = own.requires_grad = True
    descent = torch.optim.Adam([{"params": places, "lr": 0.002}, {"params": own, "lr": 0.03}])
    slowing = torch.optim.lr_scheduler.LinearLR(descent, 1, 0.02, STEPS)
    for _ in range(STEPS):
        directions = torch.nn.functional.normalize(places)
        among, across = ((SHARPNESS * (directions @ to.T - 1)).exp() for to in (directions, others))
        descent.zero_grad()
        # The squared distance between the two heads, less a constant.
        (own @ among @ own - 2 * own @ across @ theirs).backward()
        descent.step()
        slowing.step()
    return torch.nn.functional.normalize(places).numpy(force=True)


def by_likeness(points: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and weights: a kernel ridge regression, and a few centres that imitate it."""
    kernel = np.empty((len(points), len(points)), np.float32)
    for start in range(0, len(points), CENTRES):  # In place, since it takes gigabytes.
        kernel[start : start + CENTRES] = likeness(points[start : start + CENTRES], points)
    kernel[np.diag_indices_from(kernel)] += PENALTY
    in_full = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), wanted.astype("f4"))
    by_line = np.abs(in_full[::2] + in_full[1::2])
    weightiest = points[::2][np.sort(np.argsort(-by_line)[:CENTRES])]
    directions = moved(weightiest, fitted(weightiest, points, wanted), points, in_full)
    centres = (directions * CENTRE_LENGTH).round().astype(int)
    return centres, fitted(centres, points, wanted)


def by_terms(rows: pl.DataFrame, wanted: np.ndarray) -> tuple[dict[str, float], float]:
    """The weights and the bias of a ridge regression on each example's terms."""
    texts = passages_of(rows).group_by("text_number").agg(pl.col("passage").str.join(" "))
    found = terms_of(texts.sort("text_number")["passage"])
    found = found.filter(pl.len().over("term") >= RAREST_TERM)
    terms, columns = np.unique(found["term"], return_inverse=True)
    shares = sparse.csr_matrix((found["share"], (found["row"], columns)), (len(rows), len(terms)))
    ridge = Ridge().fit(shares, wanted)
    weights = zip(terms, ridge.coef_.round(2).tolist(), strict=True)
    return {term: each for term, each in weights if abs(each) >= LIGHTEST_TERM}, ridge.intercept_


def trained(cache: Path, threshold: float) -> Head:
    """Its two parts are fitted apart, which finds more than one fit of both."""
    rows = examples()
    above_bias = np.where(rows["is_harmful"], 2 * LOGIT, 0)
    points = embedded(rows, cache).astype(float)
    centres, weights = by_likeness(points, (1 - TERMS_SHARE) * above_bias)
    terms, bias = by_terms(rows, TERMS_SHARE * above_bias)
    [probed] = load_model(DEFAULT_MODEL).encode([PROBE])
    return Head(
        encoder=DEFAULT_MODEL,
        threshold=threshold,
        probe=PROBE,
        probe_vector=rounded(probed),
        bias=round(bias - LOGIT, 4),
        weights=rounded(weights),
        centres=centres.tolist(),
        terms=terms,
    )


def calibrated(head: Head, labelled: Path, cache: Path) -> Head:
    rows = pl.read_ndjson(labelled, infer_schema_length=None).with_row_index("text_number")
    chance = random.Random(SEED)
    drawn = pl.Series([chance.random() < CALIBRATION_SHARE for _ in range(len(rows))])
    rows = rows.with_columns(sets_threshold=drawn).filter(label="benign")
    scores = best_passages(rows, with_head(head), cache, lambda *_: None)
    rows = rows.join(scores, on="text_number", how="left").with_columns(
        pl.col("score").fill_null(0)
    )
    threshold = round(rows.filter("sets_threshold")["score"].quantile(1 - FALSE_ALARMS), 2)
    shares = rows.group_by("sets_threshold", "dataset").agg(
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
