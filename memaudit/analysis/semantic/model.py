"""Loads a model: from disk if it is there, and never its own code."""

import functools
import hashlib
import importlib.util
import logging
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import polars as pl

from memaudit.analysis.semantic.notices import notify
from memaudit.errors import MemauditError, first_line

if TYPE_CHECKING:
    from memaudit.analysis.semantic.vectors import Matrix

Passages: TypeAlias = list[str] | Path  # Or a Parquet file that has them.

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_EXTRA = ("numpy", "sentence_transformers", "usearch")
_INSTALL = "In memaudit's checkout, run: pip install '.[semantic]'"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
# A Dask worker has several threads. A model uses every core, and its tokenizer is not thread-safe.
_ONE_AT_A_TIME = threading.Lock()


class Encoder:
    """Turns passages into rows of numbers, which can be cached under its `fingerprint`."""

    activity = "Embedding"

    def __init__(self, model: Any, name: str) -> None:
        self.name = name
        self._model = model
        self.width: int = self.encode(["width"]).shape[1]
        self.fingerprint = _fingerprint(model, self._settings())

    @staticmethod
    def load(name: str) -> "Encoder":
        return load_model(name)

    def encode(self, passages: list[str]) -> "Matrix":
        """One unit vector a passage."""
        found = self._model.encode(passages, normalize_embeddings=True, show_progress_bar=False)
        return found.astype("float16")

    def _settings(self) -> str:
        return str(self._model.max_seq_length)


class Advice(NamedTuple):
    """What to do about a model that is not found, not in its folder, or not on the hub."""

    name: str
    folder: str
    hub: str


_FOR_MODEL_OPTION = Advice(
    name=f"Give --model a folder or a name such as {DEFAULT_MODEL}.",
    folder="Give --model a folder saved by sentence-transformers.",
    hub="Check its name and the network, or copy the model here and give --model its folder.",
)


def encode_with(
    name: str, fingerprint: str, passages: Passages, kind: type[Encoder] = Encoder
) -> "Matrix":
    """Takes the model by name, so that a Dask worker can load its own."""
    if isinstance(passages, Path):
        passages = pl.read_parquet(passages, glob=False)["passage"].to_list()
    with _ONE_AT_A_TIME:
        encoder = kind.load(name)
        if encoder.fingerprint != fingerprint:
            raise MemauditError(
                f"A Dask worker has another version of the model {name}. Give every worker the "
                "same model and the same sentence-transformers."
            )
        return encoder.encode(passages)


def load_model(name: str, advice: Advice = _FOR_MODEL_OPTION) -> Encoder:
    return load_with(_sentence_encoder, name, advice)


def load_with(read: Callable[[str, bool], Encoder], name: str, advice: Advice) -> Encoder:
    """`name` is a folder, or else a model on the hub. `read` is told whether to stay offline."""
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise MemauditError(f"Running a model needs the semantic extra. {_INSTALL}")
    folder = os.path.expanduser(name)  # noqa: PTH111 (Path raises for an unknown user)
    is_folder = bool(name) and Path(folder).is_dir()
    if not is_folder and (Path(folder).is_file() or not _HUB_NAME.fullmatch(name)):
        raise MemauditError(f"There is no model folder {name}. {advice.name}")
    name = str(Path(folder).resolve()) if is_folder else name
    _library()
    # The libraries beneath raise errors of a dozen unrelated types.
    try:
        return _from_disk(read, name)
    except Exception as error:
        if is_folder:
            raise MemauditError(
                f"Cannot load a model from {name} ({first_line(error)}). {advice.folder}"
            ) from None
    notify(f"Downloading the model {name}. Nothing from the case is sent.")
    try:
        return read(name, False)
    except Exception as error:
        raise MemauditError(
            f"Cannot get the model {name} ({first_line(error)}). {advice.hub}"
        ) from None


@functools.lru_cache(maxsize=1)
def _from_disk(read: Callable[[str, bool], Encoder], name: str) -> Encoder:
    return read(name, True)


def _sentence_encoder(name: str, is_offline: bool) -> Encoder:
    load = _library().SentenceTransformer
    return Encoder(load(name, trust_remote_code=False, local_files_only=is_offline), name)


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


def _fingerprint(model: Any, settings: str) -> str:
    """A name or a folder may hold another model tomorrow, so the cache goes by the weights."""
    digest = hashlib.sha256(f"{model!r} {settings}".encode())
    for _, weights in sorted(model.state_dict().items()):
        digest.update(weights.cpu().float().numpy().tobytes())
    return digest.hexdigest()[:32]
