"""Reads a checkpoint's tokens, and writes a bundle's tokenizer.bin."""

import itertools
from collections.abc import Sequence

import numpy as np

from harken.checkpoints.checkpoint import Checkpoint
from harken.errors import ModelError


def read_token_ids(checkpoint: Checkpoint) -> dict[str, int]:
    try:
        return _read_ids(checkpoint)
    except (LookupError, TypeError) as error:
        raise ModelError(f"the tokenizer in {checkpoint.folder} is damaged: {error!r}") from error


def tokenizer_file(tokens: Sequence[bytes]) -> bytes:
    offsets = itertools.accumulate(map(len, tokens), initial=0)
    return np.array([len(tokens), 0, *offsets], "<u4").tobytes() + b"".join(tokens)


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
