"""Bundles as each release wrote them must open, and compute what they did then.

Each archive is a miniature network of random weights, with the logits that its release gave.
"""

import shutil

import numpy as np
import pytest

import harken
from harken import runtime
from harken._core import inspection
from helpers import STORED, clip


@pytest.mark.parametrize("name", ["1", "2-blocks", "2-palettes"])
def test_a_stored_bundle_gives_the_same_logits(tmp_path, name):
    shutil.unpack_archive(STORED / f"bundle-{name}.zip", tmp_path)
    for file in ("tokenizer.bin", "vad.onnx"):
        shutil.copy(harken.compile_model("tiny") / file, tmp_path)
    found = inspection.logits(runtime.open_bundle(tmp_path), clip("thanks"), [257, 7, 300], True)
    expected = np.load(tmp_path / "logits.npy")
    assert np.linalg.norm(found - expected) / np.linalg.norm(expected) < 0.02
