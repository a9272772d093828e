"""Loads a sentence-transformers model: from disk if it is there, and never its own code."""

import functools
import hashlib
import importlib.util
import logging
import os
import re
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memaudit.analysis.semantic.notices import notify
from memaudit.errors import MemauditError, first_line

if TYPE_CHECKING:
    from memaudit.analysis.semantic.vectors import Matrix

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_EXTRA = ("numpy", "sentence_transformers", "usearch")
_INSTALL = "In memaudit's checkout, run: pip install '.[semantic]'"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
# A Dask worker has several threads. A model uses every core, and its tokenizer is not thread-safe.
_ONE_AT_A_TIME = threading.Lock()


class Encoder:
    def __init__(self, model: Any, name: str) -> None:
        self.name = name
        self._model = model
        self.width: int = self.encode(["width"]).shape[1]
        self.fingerprint = _fingerprint(model)

    def encode(self, passages: list[str]) -> "Matrix":
        """One unit vector a passage."""
        found = self._model.encode(passages, normalize_embeddings=True, show_progress_bar=False)
        return found.astype("float16")


def encode_with(name: str, fingerprint: str, passages: list[str]) -> "Matrix":
    """Takes the model by name, so that a Dask worker can load its own."""
    with _ONE_AT_A_TIME:
        encoder = load_model(name)
        if encoder.fingerprint != fingerprint:
            raise MemauditError(
                f"A Dask worker has another version of the model {name}. Give every worker the "
                "same model and the same sentence-transformers."
            )
        return encoder.encode(passages)


def load_model(name: str) -> Encoder:
    """`name` is a folder, or else a model on the Hugging Face hub."""
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise MemauditError(f"Comparing by meaning needs the semantic extra. {_INSTALL}")
    folder = os.path.expanduser(name)  # noqa: PTH111 (Path raises for an unknown user)
    is_folder = bool(name) and Path(folder).is_dir()
    if not is_folder and not _HUB_NAME.fullmatch(name):
        raise MemauditError(
            f"There is no model folder {name}. Give --model a folder or a name such as "
            f"{DEFAULT_MODEL}."
        )
    return _loaded(str(Path(folder).resolve()) if is_folder else name, is_folder)


@functools.lru_cache(maxsize=1)
def _loaded(name: str, is_folder: bool) -> Encoder:
    load = functools.partial(_library().SentenceTransformer, trust_remote_code=False)
    # The libraries beneath raise errors of a dozen unrelated types.
    try:
        return Encoder(load(name, local_files_only=True), name)
    except Exception as error:
        if is_folder:
            raise MemauditError(
                f"Cannot load a model from {name} ({first_line(error)}). "
                "Give --model a folder saved by sentence-transformers."
            ) from None
    notify(f"Downloading the model {name}. Nothing from the case is sent.")
    try:
        return Encoder(load(name), name)
    except Exception as error:
        raise MemauditError(
            f"Cannot get the model {name} ({first_line(error)}). Check its name and the network, "
            "or copy the model here and give --model its folder."
        ) from None


def _library() -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    try:
        importlib.import_module("usearch.index")  # Better to fail now than after the embedding.
        return importlib.import_module("sentence_transformers")
    except (ImportError, OSError, RuntimeError) as error:
        raise MemauditError(
            f"The semantic extra is broken ({first_line(error)}). {_INSTALL}"
        ) from None


def _fingerprint(model: Any) -> str:
    """A name or a folder may hold another model tomorrow, so the cache goes by the weights."""
    digest = hashlib.sha256(f"{model!r} {model.max_seq_length}".encode())
    for _, weights in sorted(model.state_dict().items()):
        digest.update(weights.cpu().float().numpy().tobytes())
    return digest.hexdigest()[:32]
