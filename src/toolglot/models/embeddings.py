"""Sentence embeddings from a BERT-style encoder, in numpy: the model is small, and PyTorch is not."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from toolglot.canonical import digest
from toolglot.errors import ToolglotError
from toolglot.models.downloads import model_folder
from toolglot.storage.cache import Cache

Vectors = NDArray[np.float32]

_MOST_TOKENS = 128
_thread = ThreadPoolExecutor(1, thread_name_prefix="embeddings")


class Encoder:
    def __init__(self, folder: Path) -> None:
        from safetensors import safe_open
        from tokenizers import Tokenizer

        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        if config.get("model_type") != "bert":
            raise ToolglotError(f"the embedding model must be of type bert, not {config.get('model_type')}")
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        file = safe_open(folder / "model.safetensors", "np")
        # The vocabulary is most of the model, so its rows are read as they are needed.
        self._vocabulary = file.get_slice("embeddings.word_embeddings.weight")
        self._weights: dict[str, Vectors] = {
            name: file.get_tensor(name)
            for name in file.keys()  # noqa: SIM118 (not a dict)
            if "word_embeddings" not in name
        }

    def embed(self, text: str) -> Vectors:
        """The mean of the last layer, of length one."""
        tokens = self._tokenizer.encode(text).ids[:_MOST_TOKENS]
        states = np.concatenate([self._vocabulary[token : token + 1] for token in tokens])
        states = states + self._weights["embeddings.position_embeddings.weight"][: len(tokens)]
        states = self._norm(
            states + self._weights["embeddings.token_type_embeddings.weight"][0], "embeddings"
        )
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._linear(self._attend(states, layer), f"{layer}.attention.output.dense")
            states = self._norm(states + attended, f"{layer}.attention.output")
            widened = _gelu(self._linear(states, f"{layer}.intermediate.dense"))
            states = self._norm(states + self._linear(widened, f"{layer}.output.dense"), f"{layer}.output")
        mean = states.mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def _attend(self, states: Vectors, layer: str) -> Vectors:
        query, key, value = (
            self._linear(states, f"{layer}.attention.self.{part}")
            .reshape(len(states), self._heads, -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        affinity = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(affinity - affinity.max(axis=-1, keepdims=True))
        mixed: Vectors = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(0, 1).reshape(len(states), -1)

    def _linear(self, states: Vectors, name: str) -> Vectors:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, states: Vectors, name: str) -> Vectors:
        centred = states - states.mean(axis=-1, keepdims=True)
        scaled: Vectors = centred / np.sqrt(centred.var(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Vectors) -> Vectors:
    return np.asarray(0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x))))


@cache
def load_encoder(model: str) -> Encoder:
    try:
        return Encoder(model_folder(model))
    except ToolglotError as error:
        raise ToolglotError(
            f'{error}; set embedding_model to a folder, or to "" to search by words alone'
        ) from None


class Embeddings:
    """Remembered, so that a rebuild loads no model and another processor's rounding changes no row."""

    def __init__(self, model: str, cache: Cache) -> None:
        self.model, self._cache = model, cache

    async def of(self, texts: list[str]) -> Vectors:
        return await asyncio.get_running_loop().run_in_executor(
            _thread, lambda: np.stack([*map(self._one, texts)])
        )

    def _one(self, text: str) -> Vectors:
        key = digest("embedding", self.model, text)
        stored = self._cache.get(key) or self._cache.put(
            key, base64.b64encode(load_encoder(self.model).embed(text).astype("<f2").tobytes()).decode()
        )
        return np.frombuffer(base64.b64decode(stored), "<f2").astype(np.float32)
