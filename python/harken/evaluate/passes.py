"""Transcribes the clips with each configuration, under each condition."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harken
from harken.errors import AudioError, HarkenError, OptionError
from harken.evaluate.clips import Clip
from harken.evaluate.noise import Condition, Samples

_WARM_UP_SECONDS = 5.0


@dataclass(frozen=True)
class Configuration:
    """`model` holds the arguments of `harken.load`, and `options` those of a transcription."""

    name: str
    label: str
    model: dict[str, Any]
    options: dict[str, Any]
    detects_language: bool

    def options_for(self, language: str | None) -> dict[str, Any]:
        if self.detects_language:
            return self.options | {"language": None}
        return {"language": language} | self.options


@dataclass(frozen=True)
class Heard:
    """The result for one clip. A clip that failed has no text."""

    text: str = ""
    language: str | None = None
    warnings: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Pass:
    configuration: Configuration
    condition: Condition
    heard: list[Heard]
    seconds: float


def check_configuration(configuration: Configuration, languages: set[str | None]) -> None:
    """Raise any error in the configuration now, not when its turn comes in the run."""
    with harken.load(**configuration.model) as model:
        model.check_options(**configuration.options_for(None))
        for language in languages:
            try:
                model.check_options(**configuration.options_for(language))
            except OptionError as error:
                remedy = "Correct the manifest or, if it is right, pass --detect-language"
                raise OptionError(f"{error}. {remedy}") from None


def run_passes(
    configurations: Sequence[Configuration],
    conditions: Sequence[Condition],
    clips: Sequence[Clip],
    progress: Callable[[float], None] | None,
) -> list[Pass]:
    """One model is in memory at a time. `progress` gets the seconds of audio done in all passes."""
    passes, done = [], 0.0

    def advance(seconds: float) -> None:
        nonlocal done
        done += seconds
        if progress:
            progress(done)

    first = next(clip for clip in clips if not clip.error)
    for configuration in configurations:
        with harken.load(**configuration.model) as model:
            options = configuration.options_for(first.language)
            list(model.transcribe_many([first.path], end=_WARM_UP_SECONDS, **options))
            for condition in conditions:
                heard = [Heard(error=clip.error) for clip in clips]
                began = time.perf_counter()
                for language, batch in _by_language(clips).items():
                    options = configuration.options_for(language)
                    for index, result in _transcribe(model, options, condition, batch):
                        heard[index] = result
                        advance(clips[index].seconds)
                passes.append(Pass(configuration, condition, heard, time.perf_counter() - began))
    return passes


def _by_language(clips: Sequence[Clip]) -> dict[str | None, dict[int, Clip]]:
    batches: dict[str | None, dict[int, Clip]] = defaultdict(dict)
    for index, clip in enumerate(clips):
        if not clip.error:
            batches[clip.language][index] = clip
    return batches


def _transcribe(
    model: harken.Model, options: dict[str, Any], condition: Condition, clips: dict[int, Clip]
) -> Iterator[tuple[int, Heard]]:
    sent: deque[int] = deque()
    failed = []

    def audios() -> Iterator[Path | Samples]:
        for index, clip in clips.items():
            try:
                audio = condition.apply(clip)
            except AudioError as error:
                failed.append((index, Heard(error=str(error))))
            else:
                sent.append(index)
                yield audio

    for result in model.transcribe_many(audios(), **options):
        if isinstance(result, HarkenError):
            yield sent.popleft(), Heard(error=str(result))
        else:
            yield sent.popleft(), Heard(result.text.strip(), result.language, result.warnings)
    yield from failed
