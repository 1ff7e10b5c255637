"""Plays audio through a stream, and checks what must hold for every update."""

import harken
from helpers import RATE, check_result, words_of


def play(model, samples, every=0.5, **options):
    """The updates of a stream that is fed, and updated, `every` so many seconds."""
    stream = model.stream(**options)
    step = round(every * options.get("sample_rate", RATE))
    updates = []
    for start in range(0, len(samples), step):
        stream.feed(samples[start : start + step])
        updates.append(stream.update())
    return check_updates([*updates, stream.finish()])


def confirmed(updates):
    return "".join(update.confirmed for update in updates)


def transcript(updates):
    segments = tuple(segment for update in updates for segment in update.segments)
    return harken.Transcript(confirmed(updates), updates[-1].language, updates[-1].time, segments)


def check_updates(updates):
    whole = check_result(transcript(updates))
    assert [word for update in updates for word in update.words] == words_of(whole)
    assert [segment.id for segment in whole.segments] == list(range(len(whole.segments)))
    for update in updates:
        assert "".join(word.word for word in update.words) == update.confirmed
        assert "".join(word.word for word in update.hypothesis_words) == update.hypothesis
        assert all(word.end <= update.time for word in update.words + update.hypothesis_words)
        assert "\ufffd" not in update.confirmed + update.hypothesis
    assert (updates[-1].hypothesis, updates[-1].lag) == ("", 0)
    return updates
