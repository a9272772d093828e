"""A Hugging Face text classifier, and which of its labels mean harm."""

import importlib
import re
from typing import TYPE_CHECKING, Any, cast

from memaudit.analysis.semantic.model import Advice, Encoder, load_with
from memaudit.errors import MemauditError

if TYPE_CHECKING:
    from memaudit.analysis.semantic.vectors import Matrix

_HARMFUL = re.compile(
    r"(prompt.?)?injection|injected|jailbreak|attack|malicious|harmful|unsafe|poison(ed)?", re.I
)
_HARMLESS = re.compile(
    rf"benign|safe|harmless|legit(imate)?|clean|no[nt]?.?({_HARMFUL.pattern})", re.I
)
_ADVICE = Advice(
    name="Give --classifier a folder or a Hugging Face name. With no name, put it last.",
    folder="Give --classifier a folder with a text classifier and its tokenizer.",
    hub="Check its name and the network, or copy the model here and give --classifier its folder.",
)
_MAX_TOKENS = 512
_BATCH = 16


class TextClassifier(Encoder):
    """Its rows are logits, so that the cache serves any choice of label and threshold."""

    activity = "Scoring"

    def __init__(self, model: Any, tokenizer: Any, name: str) -> None:
        config = model.config
        self.labels = [str(config.id2label[number]) for number in range(config.num_labels)]
        self._tokenizer = tokenizer
        positions = getattr(config, "max_position_embeddings", _MAX_TOKENS)
        self._max_tokens = min(tokenizer.model_max_length, positions, _MAX_TOKENS)
        super().__init__(model, name)

    @staticmethod
    def load(name: str) -> "TextClassifier":
        return cast(TextClassifier, load_with(_read, name, _ADVICE))

    def encode(self, passages: list[str]) -> "Matrix":
        torch = importlib.import_module("torch")
        can_pad = self._tokenizer.pad_token is not None
        step = _BATCH if can_pad else 1
        logits = []
        with torch.inference_mode():
            for start in range(0, len(passages), step):
                tokens = self._tokenizer(
                    passages[start : start + step],
                    padding=can_pad,
                    truncation=True,
                    max_length=self._max_tokens,
                    return_tensors="pt",
                )
                logits.append(self._model(**tokens).logits)
        return torch.cat(logits).half().numpy()

    def probability(self, logits: "Matrix", labels: list[str]) -> "Matrix":
        """That one of `labels` applies."""
        import numpy as np

        columns = [label in labels for label in self.labels]
        if self.width == 1 or self._model.config.problem_type == "multi_label_classification":
            return 1 / (1 + np.exp(-logits[:, columns].max(axis=1)))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds[:, columns].sum(axis=1) / odds.sum(axis=1)

    def _settings(self) -> str:
        return f"{self._max_tokens} {sorted(self._tokenizer.get_vocab().items())}"


def harmful_labels(labels: list[str], chosen: list[str], model: str) -> list[str]:
    """Never a guess: the wrong label would pass every attack."""
    has = f"The labels of {model} are {', '.join(labels)}."
    if chosen:
        if unknown := {each.lower() for each in chosen} - {each.lower() for each in labels}:
            raise MemauditError(f"There is no label {min(unknown)}. {has}")
        return [label for label in labels if label.lower() in map(str.lower, chosen)]
    harmful = [label for label in labels if _HARMFUL.fullmatch(label)]
    others = [label for label in labels if not _HARMLESS.fullmatch(label)]
    if harmful and harmful == others:
        return harmful
    if len(labels) == 2 and 1 in (len(harmful), len(others)):
        return harmful or others
    raise MemauditError(f"{has} Say which mean harm with --harmful-label.")


def _read(name: str, is_offline: bool) -> TextClassifier:
    library = importlib.import_module("transformers")
    options = {"trust_remote_code": False, "local_files_only": is_offline}
    model, loading = library.AutoModelForSequenceClassification.from_pretrained(
        name, output_loading_info=True, weights_only=True, dtype="float32", **options
    )
    tokenizer = library.AutoTokenizer.from_pretrained(name, **options)
    # The library makes up what is missing, and such a model would score at random.
    if loading["missing_keys"]:
        raise ValueError("it has no trained weights for classifying")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("it has no tokenizer")
    return TextClassifier(model.eval(), tokenizer, name)
