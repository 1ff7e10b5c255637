"""Scores variants of a model on the same clips, against the references and against its own text."""

from dataclasses import dataclass

import harken
from harken.evaluate.scoring import Errors, word_errors
from speech import Clip


@dataclass(frozen=True)
class Scored:
    texts: list[str]
    errors: Errors
    differences: Errors  # from the stock model's text


def score(model: harken.Model, clips: list[Clip], stock: Scored | None = None, **options) -> Scored:
    texts = []
    for result in model.transcribe_many([c.samples() for c in clips], language="en", **options):
        if isinstance(result, harken.HarkenError):
            raise result
        texts.append(result.text)

    def against(references: list[str]) -> Errors:
        return sum(map(word_errors, references, texts), Errors())

    return Scored(texts, against([c.text for c in clips]), against(stock.texts if stock else texts))
