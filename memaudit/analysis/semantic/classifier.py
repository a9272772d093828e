"""Scores texts from 0 to 1 as harmful orders, with memaudit's own head or a model of one's own."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from memaudit.analysis.semantic.model import Advice, Encoder, load_model
from memaudit.analysis.semantic.text_classifier import TextClassifier, harmful_labels
from memaudit.analysis.semantic.texts import passages_of
from memaudit.documents import Document, FormatOne, read_json
from memaudit.errors import MemauditError, first_line
from memaudit.runtime.progress import Progress

if TYPE_CHECKING:
    from memaudit.analysis.semantic.vectors import Matrix

OWN = "memaudit"
HEAD_FILE = Path(__file__).with_name("head.json")
SHARPNESS = 2

_EVEN_ODDS = 0.5
# Each passage is another chance of a false alarm, so the head asks more of a text that has many.
# It asks no more beyond the second count, or padding could hide any order.
_FEW_PASSAGES, _MANY_PASSAGES = 10, 300
_LENGTH_POWER = 0.4
_SAME_VECTOR = 0.99  # A cosine. Another machine differs far less.
_COPY_IT = "Check the network, or copy the model from another machine's Hugging Face cache."
_SCORES = pl.Schema({"passage_number": pl.UInt32, "score": pl.Float64})


class Head(Document):
    """Weighs a passage's likeness to typical harmful and harmless texts, the `centres`.

    A text that is like none gets the `bias`, and passes. A linear head would score it at random.
    The vectors are those of `encoder`, which is known by what it makes of `probe`.
    A vector says more of the topic than of who is told to do what, so its `terms` count too.
    """

    format: FormatOne = 1
    encoder: str
    threshold: float
    probe: str
    probe_vector: list[float]
    bias: float
    weights: list[float]
    centres: list[list[int]]  # Directions. Whole numbers keep the file small.
    terms: dict[str, float]


class Classifier(NamedTuple):
    """`score` gives a number for each row that `encoder` made, and the passage beside it."""

    name: str
    fingerprint: str
    labels: list[str]
    threshold: float
    encoder: Encoder
    score: Callable[["Matrix", pl.Series], "Matrix"]


def load_classifier(name: str, labels: list[str]) -> Classifier:
    """`labels` are those that mean harm. With none, they are told by their names."""
    if name == OWN:
        if labels not in ([], ["harmful"]):
            raise MemauditError("--harmful-label is for a model that you name with --classifier.")
        return with_head(read_json(Head, HEAD_FILE))
    model = TextClassifier.load(name)
    harmful = harmful_labels(model.labels, labels, name)
    return Classifier(
        model.name,
        model.fingerprint,
        harmful,
        _EVEN_ODDS,
        model,
        lambda logits, _: model.probability(logits, harmful),
    )


def with_head(head: Head) -> Classifier:
    encoder = load_model(head.encoder, Advice(_COPY_IT, _COPY_IT, _COPY_IT))
    import numpy as np

    [probed] = encoder.encode([head.probe])
    if len(probed) != len(head.probe_vector) or not probed @ head.probe_vector >= _SAME_VECTOR:
        raise MemauditError(
            f"This {head.encoder} is not the model that the classifier was trained on. "
            "Delete it from the Hugging Face cache, so that it is downloaded again."
        )
    centres, weights = np.array(head.centres), np.array(head.weights)
    known = pl.DataFrame({"term": list(head.terms), "weight": list(head.terms.values())})

    def score(vectors: "Matrix", passages: pl.Series) -> "Matrix":
        found = terms_of(passages).join(known, on="term", maintain_order="left")
        by_terms = np.bincount(found["row"], found["share"] * found["weight"], len(passages))
        return 1 / (1 + np.exp(-(likeness(vectors, centres) @ weights + by_terms + head.bias)))

    fingerprint = hashlib.sha256(head.model_dump_json().encode()).hexdigest()[:32]
    return Classifier(OWN, fingerprint, ["harmful"], head.threshold, encoder, score)


def likeness(vectors: "Matrix", centres: "Matrix") -> "Matrix":
    """A Gaussian kernel, from each unit vector to the direction of each centre."""
    import numpy as np

    cosines = vectors @ centres.T / np.linalg.norm(centres, axis=1)
    return np.exp(SHARPNESS * (cosines - 1))


def terms_of(passages: pl.Series) -> pl.DataFrame:
    """Each `row` with each `term`, a word or two in a row. Its `share`s make a unit vector."""
    words = passages.str.to_lowercase().str.extract_all(r"\w+").to_frame("term")
    words = words.with_row_index("row").explode("term")
    row, term = pl.col("row"), pl.col("term")
    pairs = words.with_columns(term=pl.when(row == row.shift()).then(term.shift() + " " + term))
    terms = words.vstack(pairs).drop_nulls().unique(maintain_order=True)
    return terms.with_columns(share=1 / pl.len().over("row").sqrt())


def best_passages(
    texts: pl.DataFrame, classifier: Classifier, case: Path, progress: Progress
) -> pl.DataFrame:
    """For each `text_number` that is not blank, its most suspect `passage` and that `score`."""
    from memaudit.analysis.semantic import vectors

    passages = passages_of(texts, sentences=True)
    distinct = passages.select("passage").unique().with_row_index("passage_number")
    each_alone = distinct.rename({"passage_number": "text_number"})
    found = [_SCORES.to_frame()]
    try:
        for numbers, rows in vectors.embed(each_alone, classifier.encoder, case, progress):
            scores = classifier.score(rows.astype(float), distinct["passage"].gather(numbers))
            found.append(pl.DataFrame([numbers, scores], _SCORES, orient="col"))
    except (RuntimeError, ValueError, IndexError) as error:
        raise MemauditError(
            f"The classifier {classifier.name} failed ({first_line(error)})."
        ) from None
    scored = pl.concat(found).join(distinct, on="passage_number")
    if not scored["score"].is_finite().all():
        raise MemauditError(f"The classifier {classifier.name} gave a score that is no number.")
    score = _allowing_for_length(pl.col("score")) if classifier.name == OWN else pl.col("score")
    return (
        passages.join(scored, on="passage")
        .with_columns(score=score.round(3))
        .sort(-pl.col("score"), pl.col("passage").str.len_bytes(), "passage")
        .unique("text_number", keep="first")
        .select("text_number", "passage", "score")
    )


def _allowing_for_length(score: pl.Expr) -> pl.Expr:
    """Divides the odds by a number that grows with the text's distinct passages."""
    tries = pl.col("passage").n_unique().over("text_number").clip(_FEW_PASSAGES, _MANY_PASSAGES)
    return score / (score + (1 - score) * (tries / _FEW_PASSAGES) ** _LENGTH_POWER)
