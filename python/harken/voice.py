"""A person's voice, measured once, by which any number of calls can name them."""

import os
from dataclasses import dataclass, field
from typing import Self

from harken import _core
from harken.errors import OptionError
from harken.files import write_whole
from harken.text_files import read_text

VOICE_SUFFIX = ".voice"
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Voice:
    """Made by `Model.measure_voice`. It holds embeddings, and no audio."""

    speaker_model: str
    _json: str = field(repr=False)

    def to_json(self) -> str:
        return self._json

    def save(self, path: str | os.PathLike[str]) -> None:
        """With the suffix .voice, the file can stand wherever a known speaker's sample does."""
        write_whole(path, [self._json])

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(_core.model_of_voice(text.encode(errors="replace")), text)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        text = read_text(path, _MOST_BYTES)
        try:
            return cls.from_json(text)
        except OptionError as error:
            raise OptionError(f"{os.fspath(path)}: {error}") from None
