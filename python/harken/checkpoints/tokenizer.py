"""Reads a checkpoint's tokens, and writes a bundle's tokenizer.bin."""

import itertools
import sys
import unicodedata
from collections.abc import Sequence

import numpy as np

from harken.checkpoints.checkpoint import Checkpoint
from harken.errors import ModelError

# The core's CharacterClass, by Unicode category or its first letter; the rest is 0.
_CLASSES = {"L": 1, "N": 2, "Z": 3, "M": 4, "Ps": 5, "Pi": 5}
_CONTROL_SPACES = "\t\n\v\f\r\x85"


def read_token_ids(checkpoint: Checkpoint) -> dict[str, int]:
    try:
        return _read_ids(checkpoint)
    except (LookupError, TypeError) as error:
        raise ModelError(f"the tokenizer in {checkpoint.folder} is damaged: {error!r}") from error


def tokenizer_file(tokens: Sequence[bytes]) -> bytes:
    offsets = itertools.accumulate(map(len, tokens), initial=0)
    starts, classes = _character_classes()
    table = [len(tokens), len(starts), *offsets, *starts, *classes]
    return np.array(table, "<u4").tobytes() + b"".join(tokens)


def _read_ids(checkpoint: Checkpoint) -> dict[str, int]:
    if (checkpoint.folder / "tokenizer.json").exists():
        tokenizer = checkpoint.read_json("tokenizer.json")
        added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
        return {**tokenizer["model"]["vocab"], **added}
    if (checkpoint.folder / "vocab.json").exists():
        return checkpoint.read_json("vocab.json") | checkpoint.read_json("added_tokens.json")
    raise ModelError(
        f"{checkpoint.folder / 'tokenizer.json'} is missing; download it again, or copy it from "
        "the model that this one was fine-tuned from"
    )


def _character_classes() -> tuple[list[int], list[int]]:
    """The start and class of each run of code points, so the core needs no Unicode library."""
    categories = list(map(unicodedata.category, map(chr, range(sys.maxunicode + 1))))
    for space in _CONTROL_SPACES:
        categories[ord(space)] = "Zs"
    kinds = {name: _CLASSES.get(name, _CLASSES.get(name[0], 0)) for name in set(categories)}
    classes = np.array([kinds[name] for name in categories])
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    return starts.tolist(), classes[starts].tolist()
