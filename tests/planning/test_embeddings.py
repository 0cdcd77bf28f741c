"""The encoder gives the vectors that its model's own library gives."""

import json

import numpy as np
import pytest
from harness import ROOT

from toolglot.models.embeddings import load_encoder

# Made by sentence-transformers, whose version the file names: `encode(texts, normalize_embeddings=True)`.
REFERENCE = json.loads((ROOT / "tests" / "cases" / "embeddings.json").read_text(encoding="utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["name"])
def test_the_default_model_gives_the_reference_vectors(case):
    found = load_encoder(REFERENCE["model"]).embed(case["text"])

    assert np.abs(found - case["vector"]).max() < 1e-3
