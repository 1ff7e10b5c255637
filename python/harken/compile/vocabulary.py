"""A checkpoint's tokenizer and special tokens, in the form that the core reads."""

import itertools
import re
import sys
import unicodedata
from typing import Any

import numpy as np

from harken.compile.checkpoint import Checkpoint
from harken.errors import ModelError

_SPECIAL_TOKENS = {
    "end": ["endoftext"],
    "start": ["startoftranscript"],
    "translate": ["translate"],
    "transcribe": ["transcribe"],
    "previous": ["startofprev"],
    "no_speech": ["nospeech", "nocaptions"],
    "no_timestamps": ["notimestamps"],
}
_MULTILINGUAL_SIZE = 51865

# The core's CharacterClass, by Unicode category or its first letter; the rest is 0.
_CLASSES = {"L": 1, "N": 2, "Z": 3, "M": 4, "Ps": 5, "Pi": 5}
_CONTROL_SPACES = "\t\n\v\f\r\x85"


class Vocabulary:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        try:
            self._ids = _read_ids(checkpoint)
        except (LookupError, TypeError) as error:
            raise ModelError(
                f"the tokenizer in {checkpoint.folder} is damaged: {error!r}"
            ) from error
        self._special = {role: self._find(names) for role, names in _SPECIAL_TOKENS.items()}

    def describe(self) -> dict[str, Any]:
        """The manifest's "tokens"."""
        checkpoint = self._checkpoint
        size = checkpoint.shape.vocabulary_size
        # English-only checkpoints list the language tokens too, but were never trained on them.
        multilingual = checkpoint.generation.get("is_multilingual", size >= _MULTILINGUAL_SIZE)
        languages = {
            match[1]: token
            for text, token in self._ids.items()
            if multilingual and (match := re.fullmatch(r"<\|([a-z]{2,3})\|>", text))
        }
        at_start = checkpoint.setting("begin_suppress_tokens") or []
        return {
            **self._special,
            "first_timestamp": self._special["no_timestamps"] + 1,
            "languages": languages,
            "suppressed": [t for t in checkpoint.setting("suppress_tokens") or [] if 0 <= t < size],
            "suppressed_at_start": [t for t in at_start if 0 <= t < size],
        }

    def to_bytes(self) -> bytes:
        """The bundle's tokenizer.bin."""
        tokens = [b""] * self._special["end"]
        to_byte = _byte_alphabet()
        for text, token in self._ids.items():
            if 0 <= token < len(tokens):
                tokens[token] = text.translate(to_byte).encode("latin-1", "replace")
        offsets = itertools.accumulate(map(len, tokens), initial=0)
        starts, classes = _character_classes()
        table = [len(tokens), len(starts), *offsets, *starts, *classes]
        return np.array(table, "<u4").tobytes() + b"".join(tokens)

    def _find(self, names: list[str]) -> int:
        for name in names:
            if f"<|{name}|>" in self._ids:
                return self._ids[f"<|{name}|>"]
        raise ModelError(f"the tokenizer in {self._checkpoint.folder} lacks <|{names[0]}|>")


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


def _byte_alphabet() -> dict[int, int]:
    """GPT-2 writes the bytes that are not visible in Latin-1 as the characters from U+0100 on."""
    invisible = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    return dict(enumerate(invisible, 0x100))


def _character_classes() -> tuple[list[int], list[int]]:
    """Where each run of one class starts. With these, the core needs no Unicode library."""
    categories = list(map(unicodedata.category, map(chr, range(sys.maxunicode + 1))))
    for space in _CONTROL_SPACES:
        categories[ord(space)] = "Zs"
    kinds = {name: _CLASSES.get(name, _CLASSES.get(name[0], 0)) for name in set(categories)}
    classes = np.array([kinds[name] for name in categories])
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    return starts.tolist(), classes[starts].tolist()
