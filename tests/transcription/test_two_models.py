"""A stream in which one model writes the hypothesis, and another confirms."""

import gc
import os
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
        while updates[-1].lag > 0.1:
            time.sleep(0.02)
            updates.append(stream.update())
    return check_updates([*updates, stream.finish()])


def test_the_hypothesis_goes_on_from_the_confirmed_text(base):
    samples = np.concatenate([clip("a"), silence(1), clip("b"), silence(0.5)])
    said = normalise(f"{text_of('a')} {text_of('b')}").split()
    with base.profile() as profile:
        updates = play_patiently(base.stream(language="en", hypothesis_model="tiny"), samples)
    assert word_error(" ".join(said), confirmed(updates)) == 0
    assert confirmed(update for update in updates if update.time < 9)
    assert len({update.hypothesis for update in updates}) > 10
    for count, update in enumerate(updates, 1):
        shown = normalise(confirmed(updates[:count]) + update.hypothesis).split()
        assert word_error(" ".join(said[: len(shown)]), " ".join(shown)) * len(shown) <= 3
    assert {"encoder", "hypothesis_encoder"} <= profile.stages.keys()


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


def test_a_loop_confirms_a_finished_utterance_when_feeding_pauses(base):
    with base.stream(language="en", hypothesis_model="tiny") as stream:
        stream.feed(np.concatenate([clip("a"), silence(2.5)]))
        text = ""
        for update in stream:
            text += update.confirmed
            if update.utterance_ended:
                break
    assert word_error(text_of("a"), text) == 0


def test_refused_audio_reaches_neither_model(base):
    with base.stream(language="en", hypothesis_model="tiny", max_backlog=8) as stream:
        stream.feed(clip("a"))
        with pytest.raises(harken.AudioError, match="max_backlog"):
            stream.feed(np.tile(clip("b"), 2))
        first, last = stream.update(), stream.finish()
    assert word_error(text_of("a"), first.confirmed + last.confirmed) == 0
    assert first.time <= last.time == pytest.approx(len(clip("a")) / RATE)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_background_ends_with_its_stream_or_its_model():
    model = harken.load("tiny", threads=1)
    model.stream(hypothesis_model="tiny").close()
    before = set(os.listdir("/proc/self/task"))
    closed, dropped, orphaned = (model.stream(hypothesis_model="tiny") for _ in range(3))
    started = set(os.listdir("/proc/self/task")) - before
    closed.feed(clip("long"))
    dropped.feed(clip("long"))
    closed.close()
    del dropped
    gc.collect()
    model.close()
    with pytest.raises(harken.Cancelled):
        list(orphaned)
    orphaned.close()
    assert len(started) == 3
    time.sleep(0.1)  # the system lists a thread for a moment after it was joined
    assert not started & set(os.listdir("/proc/self/task"))


def test_the_commands_take_a_hypothesis_model(tmp_path):
    flags = [clip_path("word"), "--model=tiny", "--hypothesis-model=tiny", "-l", "en"]
    command = [sys.executable, "-m", "harken"]
    assert "yes" in subprocess.check_output([*command, "listen", *flags], text=True).lower()
    page = tmp_path / "timeline.html"
    profile = [*command, "profile", *flags, "--stream", "--timeline", page]
    assert "hypothesis_voice_activity" in subprocess.check_output(profile, text=True)
    assert "<title>hypothesis_voice_activity: " in page.read_text(encoding="utf-8")
    assert "<title>encoder: " in page.read_text(encoding="utf-8")


def test_python_exits_cleanly_during_a_background_pass_and_so_does_a_forked_child():
    program = f"""
import gc, harken, helpers, os, time
stream = harken.load("tiny").stream(hypothesis_model="tiny")
stream.feed(helpers.load_samples({str(clip_path("long"))!r}))
gc.collect()  # PyAV has threads too
time.sleep(0.1)
if hasattr(os, "fork") and os.fork():
    assert os.wait()[1] == 0
"""
    paths = f"import sys; sys.path[:0] = {sys.path!r}"
    subprocess.run([sys.executable, "-c", paths + program], check=True, timeout=120)


def test_an_unknown_model_is_named_and_files_refuse_the_option(base, tmp_path):
    with pytest.raises(harken.ModelError, match=tmp_path.name):
        base.stream(hypothesis_model=tmp_path)
    with pytest.raises(harken.OptionError, match="only for streams"):
        base.transcribe(clip("a"), hypothesis_model="tiny")
