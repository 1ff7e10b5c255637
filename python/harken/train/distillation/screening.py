"""Drops the teacher's labels that are too far from the reference transcript."""

from collections.abc import Sequence

from harken.evaluate.scoring import align, words
from harken.train.distillation.labels import Example


def close_enough(examples: Sequence[Example], reference: str, max_rate: float) -> list[Example]:
    """Keep the examples within `max_rate` of `reference`, which covers all of them together.

    Each reference word counts for the example that it aligns with.
    """
    if not reference or not examples:
        return list(examples)
    language = examples[0].language
    said = words(reference, language)
    heard = [
        (i, word) for i, example in enumerate(examples) for word in words(example.text, language)
    ]
    errors, lengths = [0] * len(examples), [0] * len(examples)
    owner = 0  # a word that was missed counts against the example of the word before it
    for place, match in align(said, [word for _, word in heard]):
        owner, word = (owner, None) if match is None else heard[match]
        lengths[owner] += place is not None
        errors[owner] += place is None or said[place] != word
    return [x for i, x in enumerate(examples) if errors[i] <= max_rate * max(1, lengths[i])]
