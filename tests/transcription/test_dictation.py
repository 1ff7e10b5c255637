"""Dictation with real models. cpp/tests/dictation_test.cpp has the rules for its text."""

import json
import threading
import time

import numpy as np
import pytest

import harken
from harken.cli import main
from helpers import RATE, clip, clip_path, load_samples, recorded, silence, words_of
from streaming import confirmed

WRITTEN = "Good morning,\nThe report is ready."


def play(model, samples, **options):
    stream, updates = model.stream(dictation=True, **options), []
    for start in range(0, len(samples), RATE // 2):
        stream.feed(samples[start : start + RATE // 2])
        updates.append(stream.update())
    return [*updates, stream.finish()]


@pytest.mark.parametrize("name", ["base", "parakeet"])
def test_commands_are_obeyed_in_a_file_and_a_stream(name):
    model = harken.load(name, threads=1)
    result = model.transcribe(clip("dictated"), dictation=True, word_timestamps=True)
    assert result.text == "".join(word.word for word in words_of(result)) == WRITTEN
    *during, last = play(model, clip("dictated"))
    assert (confirmed(during), last.confirmed) == ("", WRITTEN)
    assert "Good morning," in during[-1].hypothesis
    assert "".join(segment.text for segment in last.segments) == WRITTEN


def test_a_streams_text_is_the_files_on_recorded_speech(base, speech):
    rows = [row for row in recorded(speech, "spelling") if "cen8" in row["path"].name][:6]
    for samples in (load_samples(row["path"]) for row in rows):
        options = {"language": "en", "end_silence": 2}
        expected = base.transcribe(samples, dictation=True, language="en").text
        assert expected and confirmed(play(base, samples, **options)) == expected


def test_the_models_last_mark_waits_for_a_command(tiny):
    updates = play(tiny, np.concatenate([clip("a"), silence(2)]), language="en")
    texts = [(update.confirmed[-7:], update.hypothesis) for update in updates if update.confirmed]
    assert texts == [(" family", "."), (".", "")]
    (segment,) = (segment for update in updates for segment in update.segments)
    assert segment.text == confirmed(updates) and segment.words[-1].word == " family."


def test_dictation_works_with_speakers_and_with_a_hypothesis_model(base):
    result = base.transcribe(clip("dictated"), dictation=True, speakers=True)
    assert result.text == WRITTEN and {s.speaker for s in result.segments} == {"SPEAKER_00"}
    assert confirmed(play(base, clip("dictated"), hypothesis_model="tiny")) == WRITTEN


@pytest.mark.parametrize(
    ("name", "term"), [("base", "flour-fattened"), ("auto", "flower fattened")]
)
def test_hotwords_change_on_an_open_stream(name, term, speech):
    stream, texts = harken.load(name, threads=1).stream(dictation=True, language="en"), []
    samples = np.concatenate([load_samples(speech / "formats/opus_48k.opus"), silence(4)])
    for hotwords in (None, [term], None):
        stream.set_hotwords(hotwords)
        stream.feed(samples)
        texts.append(stream.update().confirmed)
    assert [term in text for text in texts] == [False, True, False]
    with pytest.raises(harken.OptionError, match="hotwords"):
        stream.set_hotwords([3])


def test_an_idle_loop_makes_no_pass_and_wakes_at_the_end(tiny):
    stream = tiny.stream(dictation=True)
    with tiny.profile() as profile:
        loop = threading.Thread(target=list, args=(stream,))
        loop.start()
        time.sleep(0.5)
        stream.end()
        loop.join()
    assert profile.stages["update"].count == 1


def test_the_commands_keep_the_dictated_lines(base, tmp_path, capsys):
    flags = [str(clip_path("dictated")), "-m", "base", "--dictation"]
    assert main(["transcribe", *flags]) == 0
    assert capsys.readouterr().out == WRITTEN + "\n"
    assert main(["listen", *flags, "-o", str(tmp_path / "letter.txt")]) == 0
    updates = map(json.loads, capsys.readouterr().out.splitlines())
    assert "".join(update["confirmed"] for update in updates) == WRITTEN
    assert (tmp_path / "letter.txt").read_text() == WRITTEN
