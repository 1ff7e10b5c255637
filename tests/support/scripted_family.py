"""The compiler's half of the model family in cpp/tests/scripted."""

import json

from harken.checkpoints.tokenizer import tokenizer_file

DOWNLOADS, OWN_FILES, TARGETS = [], (), ()


def open_checkpoint(folder):
    return json.loads((folder / "config.json").read_bytes())


def write_bundle(checkpoint, manifest, form, bundle, notes):
    manifest |= {"family": "scripted", "languages": checkpoint["languages"]}
    (bundle / "tokenizer.bin").write_bytes(tokenizer_file([bytes([byte]) for byte in range(256)]))
