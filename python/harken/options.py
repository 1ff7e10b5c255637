"""The options of a transcription. The core checks them, and docs/python.md explains them."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from harken import _core
from harken.errors import OptionError


@dataclass(frozen=True, kw_only=True)
class Options:
    language: str | None = None
    languages: Sequence[str] | None = None
    multilingual: bool = False
    task: Literal["transcribe", "translate"] = "transcribe"

    temperature: float | Sequence[float] = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
    beam_size: int = 1
    best_of: int = 5
    patience: float = 1.0
    length_penalty: float | None = None
    seed: int = 0

    initial_prompt: str | None = None
    hotwords: str | Sequence[str] | None = None
    condition_on_previous_text: bool = False
    suppress_tokens: Sequence[int] | None = (-1,)
    without_timestamps: bool = False
    max_new_tokens: int | None = None

    compression_ratio_threshold: float | None = 2.4
    logprob_threshold: float | None = -1.0
    no_speech_threshold: float | None = 0.6
    compression_ratio_hallucination_threshold: float | None = 4.0

    vad_filter: bool = True
    silence_cache: bool = True
    word_timestamps: bool = False
    speakers: bool | int | tuple[int, int] | Literal["channels"] = False
    speaker_model: str | os.PathLike[str] | None = None

    drafter: str | os.PathLike[str] | None = "auto"
    draft_text: str | None = None
    batch_size: int = 8
    start: float | None = None
    end: float | None = None
    urgent: bool = False

    def __post_init__(self) -> None:
        _core.check_options(self.to_json())

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "Options":
        names = [field.name for field in fields(cls)]
        for name in keywords:
            if name not in names:
                from difflib import get_close_matches

                hints = "".join(f"; did you mean {x}?" for x in get_close_matches(name, names, 1))
                raise OptionError(f"there is no option called {name}{hints}")
        return cls(**keywords)

    def to_json(self, names: Iterable[str] | None = None) -> str:
        """All options, or those named."""
        values = vars(self)
        return to_json(values if names is None else {name: values[name] for name in names})


def to_json(values: dict[str, Any]) -> str:
    return json.dumps(values, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    # An iterator would be spent by the first look at it.
    if isinstance(value, Iterable) and iter(value) is not value and not isinstance(value, bytes):
        return list(value)
    raise OptionError(f"an option cannot be of type {type(value).__name__}")
