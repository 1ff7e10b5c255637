"""Saved voices, the model that measures them, and recordings with a speaker on each channel."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

import harken
from harken.checkpoints import speaker_models
from harken.cli import main
from harken.loading import speaker_models as loading
from harken.native.runtime import SMALL_MODELS
from helpers import (
    RATE,
    check_result,
    clip,
    clip_path,
    encode,
    hiss,
    silence,
    telephone,
    text_of,
    word_error,
)

FIRST, SECOND = "SPEAKER_00", "SPEAKER_01"
NO_TEXT = harken.Transcript("", None, 0, ())


def speakers_in(model, samples, **options):
    return [turn.speaker for turn in model.label_speakers(samples, NO_TEXT, **options).turns]


@pytest.fixture(scope="module")
def linda(tiny):
    return tiny.measure_voice(clip_path("long"))


def test_a_saved_voice_names_its_speaker_with_any_model_and_no_measuring(base, linda, tmp_path):
    linda.save(path := tmp_path / "linda.Voice")
    assert harken.Voice.load(path) == harken.Voice.from_json(linda.to_json()) == linda
    samples = np.concatenate([clip("b"), silence(1), clip("a")])
    for voice in (linda, path, str(path)):
        assert speakers_in(base, samples, known_speakers={"Linda": voice}) == [FIRST, "Linda"]
    with base.profile() as profile:
        base.check_options(known_speakers={f"Person {i}": linda for i in range(100)})
    assert "speakers" not in profile.stages


def test_the_command_takes_a_saved_voice(linda, tmp_path, capsys):
    linda.save(path := tmp_path / "linda.voice")
    command = ["transcribe", str(clip_path("a")), "-m", "tiny", "--known-speaker", f"Linda={path}"]
    assert main(command) == 0
    assert "Linda" in capsys.readouterr().out


def test_a_voice_from_a_call_is_named_in_a_call(tiny):
    known = {"Linda": tiny.measure_voice(telephone(clip("long")))}
    for name, speaker in (("a", "Linda"), ("numbers", FIRST), ("b", FIRST)):
        assert speakers_in(tiny, telephone(clip(name)), known_speakers=known) == [speaker]


def test_a_voice_of_another_speaker_model_is_refused_by_name(tiny):
    voice = tiny.measure_voice(clip("a"), speaker_model=SMALL_MODELS / "speaker.onnx")
    with pytest.raises(harken.OptionError, match=r"of Ada .* resemblyzer.* campplus-1"):
        tiny.transcribe(clip("a"), known_speakers={"Ada": voice})


def test_a_sample_of_two_people_is_measured_only_if_asked(tiny):
    samples = np.concatenate([clip("a"), silence(1), clip("b")])
    with pytest.raises(harken.AudioError, match="the sample holds several voices"):
        tiny.measure_voice(samples)
    assert tiny.measure_voice(samples, one_speaker=True).speaker_model == "campplus-1"


def test_a_word_from_someone_else_does_not_spoil_a_sample(tiny):
    samples = np.concatenate([clip("b")[: 3 * RATE], silence(1), clip("long")[: 20 * RATE]])
    known = {"Linda": tiny.measure_voice(samples)}
    assert speakers_in(tiny, clip("a"), known_speakers=known) == ["Linda"]


@pytest.mark.parametrize(
    "changes",
    [
        {"harken_voice": 2},
        {"model": None},
        {"embedding": []},
        {"embedding": [1.0]},
        {"embedding": [1e300] * 192},
        {"by_telephone": "text"},
    ],
    ids=str,
)
def test_a_damaged_voice_is_an_error(tiny, linda, changes):
    text = json.dumps(json.loads(linda.to_json()) | changes)
    with pytest.raises(harken.OptionError, match="voice"):
        speakers_in(tiny, clip("a"), known_speakers={"Ada": harken.Voice.from_json(text)})


@pytest.mark.parametrize("text", ["", "RIFF", "[]", "[" * 500_000, "\ud800"], ids=len)
def test_other_text_is_not_a_voice(text):
    with pytest.raises(harken.OptionError, match="not a voice"):
        harken.Voice.from_json(text)


def test_a_stored_voice_still_names_its_speaker(tiny):
    known = {"Linda": Path(__file__).parents[1] / "stored/voice-1.voice"}
    assert speakers_in(tiny, clip("a"), known_speakers=known) == ["Linda"]


@pytest.mark.parametrize("part", ["embedding", "by_telephone"])
def test_eight_bits_give_the_voice_that_floats_gave(linda, part):
    """The stored one came from a graph in floats, which matched the makers' PyTorch code."""
    stored = json.loads((Path(__file__).parents[1] / "stored/voice-1.voice").read_text())
    assert np.dot(stored[part], json.loads(linda.to_json())[part]) > 0.995


@pytest.fixture
def makers_hub(tmp_path, monkeypatch):
    """The path of the checkpoint that a local server offers in the hub's place."""
    checkpoint = speaker_models.download_campplus()
    (served := tmp_path / "campplus.pt").write_bytes(checkpoint)
    monkeypatch.delenv("HARKEN_SPEAKER_CHECKPOINT")
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(loading, "_next_tries", {})
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    url = f"http://127.0.0.1:{server.server_port}/{served.name}"
    monkeypatch.setattr(speaker_models, "_CAMPPLUS_URL", url)
    threading.Thread(target=server.serve_forever).start()
    yield served
    server.shutdown()
    server.server_close()


def test_campplus_is_downloaded_once(tiny, makers_hub):
    assert tiny.speaker_model_name() == "campplus-1"
    makers_hub.unlink()
    assert not tiny.transcribe(clip("a"), speakers=True).warnings


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(b"<html>")])
def test_without_campplus_the_bundled_model_serves_with_a_warning(tiny, makers_hub, spoil):
    spoil(makers_hub)
    result = tiny.transcribe(clip("a"), known_speakers={"Linda": clip_path("long")})
    assert {turn.speaker for turn in result.turns} == {"Linda"}
    assert "CAM++" in result.warnings[0]


def two_channels(second_starts):
    left, right = clip("a"), np.concatenate([silence(second_starts), clip("b")])
    return np.stack([np.pad(left, (0, len(right) - len(left))), right])


def said_on_channels(model, channels, **options):
    result = model.transcribe(encode(channels), language="en", speakers="channels", **options)
    check_result(result, overlapping=True)
    said = {}
    for segment in result.segments:
        said[segment.speaker] = said.get(segment.speaker, "") + segment.text
    return said, result.warnings


@pytest.mark.parametrize(("decibels", "delay"), [(-6, 0), (-15, 0.005), (-20, 0.2), (-30, 0)])
def test_a_leak_is_written_once_for_the_channel_that_spoke(tiny, decibels, delay):
    clean = two_channels(len(clip("a")) / RATE + 1)
    leak = np.roll(clean[::-1], round(delay * RATE), axis=1) * 10 ** (decibels / 20)
    noise = hiss(clean.shape[1] / RATE + 1)[: clean.shape[1]]
    channels = (clean + leak + noise * (3e-4 / noise.std())).astype(np.float32)
    said, warnings = said_on_channels(tiny, channels)
    assert word_error(text_of("a"), said[FIRST]) < 0.1
    assert word_error(text_of("b"), said[SECOND]) < 0.2
    assert "leaks between the channels" in warnings[0]


def test_channels_that_are_copies_are_written_once(tiny):
    said, _ = said_on_channels(tiny, np.stack([clip("a")] * 2))
    assert list(said) == [FIRST] and word_error(text_of("a"), said[FIRST]) < 0.1


@pytest.mark.parametrize("second_starts", [1.5, 2, 2.7, 3.1])
def test_a_quiet_speaker_who_talks_over_a_loud_one_is_no_leak(tiny, second_starts):
    said, warnings = said_on_channels(tiny, two_channels(second_starts) * np.float32([[1], [0.05]]))
    assert not warnings and word_error(text_of("b"), said[SECOND]) < 0.2


@pytest.mark.parametrize("line", [np.copy, telephone])
def test_a_channel_is_named_after_its_own_voice_and_not_a_leak(tiny, linda, line):
    clean = two_channels(len(clip("a")) / RATE + 1)
    channels = np.stack([line(channel) for channel in clean[::-1] + clean * np.float32(0.1)])
    said, _ = said_on_channels(tiny, channels, known_speakers={"Linda": linda})
    assert list(said) == ["Linda", FIRST]
