"""Files with several audio tracks."""

import io
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest

from harken.errors import AudioError, OptionError
from harken.media import AudioReader, TrackChoice
from helpers import (
    RATE,
    Sound,
    check_result,
    clip,
    clip_path,
    load_samples,
    mux,
    silence,
    text_of,
    word_error,
)


def read(data, track=None, language=None):
    reader = AudioReader(data, choice=TrackChoice(track, language))
    return np.concatenate([block for block, _ in iter(reader.read, None)], axis=1), reader.warnings


def numbered(*settings, format="matroska"):
    """A file whose track N holds the constant (N + 1) / 8."""
    sounds = [Sound(np.full(RATE, (n + 1) / 8), **each) for n, each in enumerate(settings)]
    return mux(sounds, format)


def number_read(data, **choice):
    samples, warnings = read(data, **choice)
    return round(np.median(samples) * 8) - 1, warnings


def test_tracks_that_are_left_out_are_named():
    data = numbered({"language": "ger"}, {"disposition": "default"}, {"language": "eng"})
    assert number_read(data) == (
        1,
        [
            "read only audio track 1, and left out tracks 0 (ger), 2 (eng); "
            'set track (--track) to a number, or to "all"'
        ],
    )


@pytest.mark.parametrize("track", [0, 1, np.int64(2)])
def test_a_number_outranks_the_language_and_needs_no_warning(track):
    data = numbered({}, {"language": "eng"}, {})
    assert number_read(data, track=track, language="en") == (track, [])


@pytest.mark.parametrize(
    ("tag", "language"),
    [
        ("ger", "de"),
        ("deu", "German"),
        ("de-AT", "de_CH"),
        ("German", "DE"),
        ("chi", "Mandarin"),
        ("cmn", "zh-CN"),
        ("yue", "Cantonese"),
        ("nob", "no"),
        ("jav", "jw"),
        ("tgl", "tl"),
        ("heb", "iw"),
    ],
)
def test_a_track_in_the_language_is_preferred(tag, language):
    data = numbered({"language": "eng", "disposition": "default"}, {"language": tag})
    assert number_read(data, language=language)[0] == 1
    assert number_read(data, language="fr")[0] == 0


@pytest.mark.parametrize(("format", "codec"), [("mov", "pcm_s16le"), ("ogg", "flac")])
def test_other_containers_have_their_language_read(format, codec):
    data = numbered(*({"language": tag, "codec": codec} for tag in ("eng", "fra")), format=format)
    assert [number_read(data, language=code)[0] for code in ("en", "fr")] == [0, 1]


def test_a_commentary_is_the_last_choice_in_its_language():
    data = numbered(
        {"language": "ger", "disposition": "default"},
        {"language": "eng", "disposition": "comment"},
        {"language": "eng"},
    )
    assert number_read(data, language="en")[0] == 2


def test_an_untagged_main_track_goes_before_a_commentary_in_the_language():
    data = numbered({"disposition": "default"}, {"language": "eng", "disposition": "comment"})
    assert number_read(data, language="en")[0] == 0


def test_an_odd_tag_is_neither_matched_nor_shown():
    data = numbered({}, {"language": "cafe"}, {"language": "\x1b[2J"}).replace(b"cafe", b"caf\xe9")
    number, (warning,) = number_read(data, language="ca")
    assert number == 0 and "left out tracks 1, 2;" in warning


def test_one_track_needs_no_table_of_languages():
    code = (
        "import sys; from harken.media import *;"
        "AudioReader(sys.argv[1], choice=TrackChoice(language='en')).read();"
        "print('langcodes' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, clip_path("word")]) == b"False\n"


def phone_video():
    """AAC, and Apple's spatial codec, which PyAV 18 ranks higher but cannot decode."""
    a = clip("a")
    sounds = [
        Sound(a, "aac", disposition="default"),
        Sound(np.tile(a, (6, 1)), "alac", 48000, disposition="default"),
    ]
    return mux(sounds, "mov").replace(b"alac", b"apac")


def zeroed_track():
    """The default track has a decoder, which refuses every packet."""
    a = clip("a")
    data = bytearray(mux([Sound(a, "aac"), Sound(a, "aac", disposition="default")], "mp4"))
    with av.open(io.BytesIO(data)) as container:
        for packet in container.demux(audio=1):
            if packet.size:
                data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    return bytes(data)


@pytest.mark.parametrize("track", [None, "all"])
@pytest.mark.parametrize("make", [phone_video, zeroed_track])
def test_a_track_that_cannot_be_decoded_is_passed_over(make, track):
    data = make()
    samples, warnings = read(data, track)
    np.testing.assert_array_equal(samples, read(data, 0)[0])
    assert warnings == ["left out audio track 1, which cannot be decoded"]
    with pytest.raises(AudioError, match="decode"):
        read(data, 1)


def test_a_file_with_no_track_to_decode_is_an_error():
    with pytest.raises(AudioError, match="none of the file's 2 audio tracks can be decoded"):
        read(numbered({}, {}, format="mov").replace(b"sowt", b"apac"))


def test_a_wrong_number_gets_the_right_ones():
    with pytest.raises(AudioError, match=r"no audio track 2; .* tracks 0 \(ger\), 1$"):
        read(numbered({"language": "ger"}, {}), 2)


@pytest.mark.parametrize("format", ["matroska", "mov"])
def test_all_tracks_share_one_clock_whatever_their_layout(format):
    a, b, word = clip("a"), clip("b"), clip("word")
    fast = load_samples(clip_path("b"), 44100)
    sounds = [Sound(a), Sound(np.stack([fast, -fast]), rate=44100, start=2), Sound(word, start=1)]
    samples, warnings = read(mux(sounds, format), "all")
    expected = np.zeros((3, 2 * RATE + len(b)))
    for row, start, original in zip(expected, (0, 2, 1), (a, b, word), strict=True):
        row[start * RATE :][: len(original)] = original
    assert samples.shape[1] == pytest.approx(expected.shape[1], abs=2)
    for found, wanted in zip(samples, expected, strict=True):
        error = np.resize(found, len(wanted)) - wanted
        assert np.linalg.norm(error) < 0.1 * np.linalg.norm(wanted)
    assert warnings == []


def test_all_of_one_track_keeps_its_channels():
    data = mux([Sound(np.stack([clip("word"), -clip("word")]))])
    np.testing.assert_equal(read(data, "all"), read(data))


def test_a_loss_names_its_track():
    data = mux([Sound(clip("word")), Sound(clip("long")[: 20 * RATE])])
    warnings = read(data[: len(data) // 2], "all")[1]
    assert warnings[-1].startswith("track 1: no audio after 0:00:")


def test_memory_does_not_follow_the_distance_between_tracks():
    sounds = [Sound(np.full(120 * RATE, level)) for level in (0.25, 0.5)]  # 8 MB each, as floats
    data = mux(sounds, options={"max_interleave_delta": "1"})
    assert data.index(b"\0\x40" * 100) > 0.45 * len(data)  # the tracks are not interleaved
    reader = AudioReader(data, choice=TrackChoice("all"))
    tracemalloc.start()
    try:
        sums = sum(block.sum(axis=1) for block, _ in iter(reader.read, None))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert list(sums) == [30 * RATE, 60 * RATE] and peak < 2_000_000


# Through a model


@pytest.fixture(scope="module")
def interview():
    """A microphone on each track."""
    b = np.concatenate([silence(len(clip("a")) / RATE + 0.5), clip("b")])
    return mux([Sound(clip("a"), language="ger", disposition="default"), Sound(b, language="eng")])


def says(text, *names):
    return word_error(" ".join(map(text_of, names)), text) <= 0.1


def test_all_tracks_are_mixed_or_kept_apart(tiny, interview):
    assert says("".join(s.text for s in tiny.iter_segments(interview, track="all")), "a", "b")
    result = tiny.transcribe(interview, track="all", speakers="channels")
    check_result(result, overlapping=True)
    for speaker, name in (("SPEAKER_00", "a"), ("SPEAKER_01", "b")):
        assert says("".join(s.text for s in result.segments if s.speaker == speaker), name)
    assert result.warnings == ()


@pytest.mark.speakers
def test_speakers_are_sought_in_the_track_that_was_transcribed(tiny, interview):
    result = tiny.transcribe(interview, language="English", word_timestamps=True)
    assert says(result.text, "b") and "left out track 0 (ger)" in result.warnings[0]
    labelled = tiny.label_speakers(interview, result)
    assert labelled.warnings == result.warnings
    assert labelled == tiny.label_speakers(interview, result, track=1)
    with pytest.raises(AudioError, match="no audio track 2"):
        tiny.label_speakers(interview, result, track=2)


@pytest.mark.parametrize("track", [-1, 1.0, "1", "ALL", True, [0, 1]])
def test_a_bad_track_is_refused_at_once(tiny, track):
    with pytest.raises(OptionError, match='track must be a number from 0 or "all"'):
        tiny.transcribe_many([], track=track)


def test_samples_have_no_tracks(tiny):
    with pytest.raises(OptionError, match="track is for files"):
        tiny.transcribe(clip("word"), track=0)
