"""Unpacks the samples in tests/stored, and gives them the inputs that their release did."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np

from harken import _core
from harken._core import inspection, tools
from helpers import STORED, clip

# The same in every bundle and too large to store, so they come from the installed package.
SHARED_MODELS = ("vad.onnx", "speaker.onnx")
EXPORTS = ("txt", "srt", "vtt", "tsv", "json", "rttm")
LOGITS = "logits.npy"  # in each model's archive: what the code that wrote it computed


def unpack_bundle(folder, *names):
    """A whole bundle from the first archive, with what the others add to it."""
    for name in names:
        with zipfile.ZipFile(STORED / f"{name}.zip") as archive:
            archive.extractall(folder, set(archive.namelist()) - {LOGITS})
    listed = json.loads((folder / "manifest.json").read_bytes())["files"]
    for name in SHARED_MODELS:
        content = (Path(_core.__file__).with_name("models") / name).read_bytes()
        if name in listed:
            is_same = hashlib.sha256(content).hexdigest() == listed[name]["sha256"]
            assert is_same, f"{name} has changed, so the samples need a copy of the released one"
        (folder / name).write_bytes(content)
    return folder


def stored_logits(name):
    with zipfile.ZipFile(STORED / f"{name}.zip") as archive, archive.open(LOGITS) as file:
        return np.load(file)


def logits(model, tokens=(257, 7, 100)):
    return tools.logits(model._core, clip("thanks"), list(tokens), True)


def transducer_logits(model):
    return tools.transducer_logits(model._core, clip("thanks"), [57, 7], 0)


def drafter_logits(model, file):
    states, hidden = np.sin(np.arange(1500 * 64) / 7).reshape(1500, 64), np.cos(np.arange(64))
    return inspection.drafter_logits(model._core, file, states, hidden, [1, 63, 7], [0, 300, 749])


def cut_to(found, released):
    """What was found, less the fields that have been added since the release."""
    if isinstance(released, dict):
        return {key: cut_to(found[key], value) for key, value in released.items()}
    if isinstance(released, list):
        return [cut_to(*pair) for pair in zip(found, released, strict=True)]
    return found
