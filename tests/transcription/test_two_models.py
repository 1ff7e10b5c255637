"""A stream in which one model writes the hypothesis, and another confirms."""

import gc
import subprocess
import sys
import time

import numpy as np
import pytest

import harken
from helpers import RATE, clip, clip_path, normalise, silence, text_of, word_error
from streaming import check_updates, confirmed


def play_patiently(stream, samples):
    """Lets the main model take each half second before the next, however busy the machine is."""
    updates = []
    for start in range(0, len(samples), RATE // 2):
        stream.feed(samples[start : start + RATE // 2])
        updates.append(stream.update())
        deadline = time.monotonic() + 3
        while stream.backlog > 0.3 and time.monotonic() < deadline:
            time.sleep(0.01)
    return check_updates([*updates, stream.finish()])


def test_the_hypothesis_goes_on_from_the_confirmed_text(base):
    samples = np.concatenate([clip("a"), silence(1), clip("b"), silence(0.5)])
    said = normalise(f"{text_of('a')} {text_of('b')}").split()
    with base.profile() as profile:
        updates = play_patiently(base.stream(language="en", hypothesis_model="tiny"), samples)
    assert word_error(" ".join(said), confirmed(updates)) == 0
    assert confirmed(update for update in updates if update.time < 6)
    assert sum(bool(update.hypothesis) for update in updates) > len(updates) / 2
    for count, update in enumerate(updates, 1):
        shown = normalise(confirmed(updates[:count]) + update.hypothesis).split()
        assert word_error(" ".join(said[: len(shown)]), " ".join(shown)) * len(shown) <= 3
    assert {"encoder", "hypothesis_encoder"} <= profile.stages.keys()
    assert profile.counters["accepted_tokens"] > 0


def test_only_the_main_models_words_are_confirmed(base):
    # Suppressed tokens are the main model's own, so only the other can write this word.
    banned = harken._core.inspection.encode(base._core, " children")
    stream = base.stream(language="en", hypothesis_model="tiny", suppress_tokens=[-1, *banned])
    updates = play_patiently(stream, clip("a"))
    assert any(" children" in update.hypothesis for update in updates)
    assert not any(banned[0] in segment.tokens for u in updates for segment in u.segments)


def test_a_loop_gives_all_of_a_recording_that_was_fed_at_once(base):
    with base.stream(language="en", hypothesis_model="tiny") as stream:
        stream.feed(clip("long"))
        stream.end()
        assert word_error(text_of("long"), confirmed(check_updates(list(stream)))) < 0.05


def test_refused_audio_reaches_neither_model(base):
    with base.stream(language="en", hypothesis_model="tiny", max_backlog=8) as stream:
        stream.feed(clip("a"))
        with pytest.raises(harken.AudioError, match="max_backlog"):
            stream.feed(clip("b"))
        assert word_error(text_of("a"), stream.finish().confirmed) == 0


def test_the_background_ends_with_its_stream_or_its_model():
    model = harken.load("tiny", threads=1)
    closed, dropped, orphaned = (model.stream(hypothesis_model="tiny") for _ in range(3))
    for stream in (closed, dropped, orphaned):
        stream.feed(clip("long"))
    closed.close()
    del dropped
    gc.collect()
    model.close()
    for ended in (closed, orphaned):
        with pytest.raises(harken.Cancelled):
            ended.update()


def test_python_exits_cleanly_during_a_background_pass():
    program = f"""
import harken, helpers
stream = harken.load("tiny").stream(hypothesis_model="tiny")
stream.feed(helpers.load_samples({str(clip_path("long"))!r}))
stream.update()
"""
    paths = f"import sys; sys.path[:0] = {sys.path!r}"
    subprocess.run([sys.executable, "-c", paths + program], check=True, timeout=120)


def test_an_unknown_model_is_named_and_files_refuse_the_option(base, tmp_path):
    with pytest.raises(harken.ModelError, match=tmp_path.name):
        base.stream(hypothesis_model=tmp_path)
    with pytest.raises(harken.OptionError, match="only for streams"):
        base.transcribe(clip("a"), hypothesis_model="tiny")
