"""Drops the teacher's labels that are too far from what was said."""

from collections.abc import Sequence

from harken.evaluate.scoring import align, words
from harken.train.lessons import Lesson


def close_enough(lessons: Sequence[Lesson], reference: str, max_rate: float) -> list[Lesson]:
    """`reference` is of all the lessons together, and its words go to those they align with."""
    if not reference or not lessons:
        return list(lessons)
    language = lessons[0].language
    said = words(reference, language)
    heard = [(i, word) for i, lesson in enumerate(lessons) for word in words(lesson.text, language)]
    errors, lengths = [0] * len(lessons), [0] * len(lessons)
    owner = 0  # a word that was missed counts against the lesson of the word before it
    for place, match in align(said, [word for _, word in heard]):
        owner, word = (owner, None) if match is None else heard[match]
        lengths[owner] += place is not None
        errors[owner] += place is None or said[place] != word
    return [x for i, x in enumerate(lessons) if errors[i] <= max_rate * max(1, lengths[i])]
