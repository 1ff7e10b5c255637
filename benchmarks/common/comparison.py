"""Scores variants of a model on the same clips, against the references and against its own text."""

import time
from dataclasses import dataclass

import harken
from benchmarks.common.speech import Clip
from harken.evaluate.scoring import Errors, word_errors


@dataclass(frozen=True)
class Scored:
    texts: list[str]
    errors: Errors
    differences: Errors  # from the stock model's text
    seconds: float


def score(model: harken.Model, clips: list[Clip], stock: Scored | None = None, **options) -> Scored:
    """Score without temperature fallback, whose sampling would add differences of its own."""
    texts, audio = [], [clip.samples() for clip in clips]
    began = time.perf_counter()
    for result in model.transcribe_many(audio, language="en", temperature=0, **options):
        if isinstance(result, harken.HarkenError):
            raise result
        texts.append(result.text)
    seconds = time.perf_counter() - began

    def against(references: list[str]) -> Errors:
        return sum(map(word_errors, references, texts), Errors())

    return Scored(
        texts, against([c.text for c in clips]), against(stock.texts if stock else texts), seconds
    )
