"""AudioReader alone, without a model."""

import gc
import io
import os
import re
import select
import socket
import subprocess
import sys
import threading
import tracemalloc
from contextlib import suppress

import av
import numpy as np
import pytest

from harken.errors import AudioError, OptionError
from harken.media import AudioReader
from harken.media.arrays import MAX_RATE, MIN_RATE
from helpers import (
    RATE,
    Sound,
    clip,
    clip_path,
    encode,
    mux,
    with_placeholder_sizes,
    zero_mp3_frames,
)

PYAV = int(av.__version__.split(".")[0])


def blocks_of(reader):
    blocks = list(iter(reader.read, None))
    for samples, rate in blocks:
        assert samples.dtype == np.float32 and samples.ndim == 2 and samples.flags.c_contiguous
        assert 0 < samples.shape[1] <= 2 * rate
    return blocks


def read_all(audio, sample_rate=None):
    reader = AudioReader(audio, sample_rate)
    return np.concatenate([samples for samples, _ in blocks_of(reader)], axis=1), reader.warnings


def seconds_in(reader):
    return sum(samples.shape[1] / rate for samples, rate in blocks_of(reader))


def lag(samples, original, at):
    """How many seconds later than in `original` its second from `at` comes in `samples`."""
    start = round(at * RATE)
    scores = np.correlate(samples[start - RATE // 2 :][: 2 * RATE], original[start : start + RATE])
    return (scores.argmax() - RATE // 2) / RATE


def mp3(samples, **settings):
    return encode(samples, "mp3", "libmp3lame", **settings)


class Pipe(io.RawIOBase):
    """Cannot seek, and hands out little at a time."""

    def __init__(self, data):
        self.source = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.source.readinto(memoryview(buffer)[:1000])


@pytest.fixture(scope="module")
def a():
    return clip("a")


@pytest.fixture(scope="module")
def story():
    return clip("long")[: 20 * RATE]


@pytest.mark.parametrize(
    "form",
    [
        lambda path: path,
        str,
        lambda path: path.read_bytes(),
        lambda path: bytearray(path.read_bytes()),
        lambda path: io.BytesIO(path.read_bytes()),
        lambda path: Pipe(path.read_bytes()),
    ],
    ids=["Path", "str", "bytes", "bytearray", "BytesIO", "pipe"],
)
def test_every_form_of_a_file_gives_its_samples(form, a):
    samples, warnings = read_all(form(clip_path("a")))
    np.testing.assert_array_equal(samples, a[None])
    assert warnings == []


def test_a_file_object_is_read_from_its_position_and_left_open(a):
    file = io.BytesIO(b"preamble" + encode(a))
    file.seek(len(b"preamble"))
    np.testing.assert_array_equal(read_all(file)[0], a[None])
    assert not file.closed


@pytest.mark.parametrize("channels", [1, 2, 8])
@pytest.mark.parametrize(
    ("format", "codec", "step"),
    [
        ("wav", "pcm_u8", 2**-7),
        ("wav", "pcm_s16le", 2**-15),
        ("wav", "pcm_s24le", 2**-22),
        ("wav", "pcm_s64le", 2**-22),
        ("wav", "pcm_f32le", 0),
        ("wav", "pcm_f64le", 0),
        ("nut", "pcm_s16le_planar", 2**-15),
        ("nut", "pcm_s32le_planar", 2**-22),
    ],
)
def test_sample_formats_are_scaled_and_channels_kept_apart(format, codec, step, channels):
    original = np.random.default_rng(0).uniform(-0.9, 0.9, (channels, 3000)).astype(np.float32)
    samples, _ = read_all(encode(original, format, codec))
    np.testing.assert_allclose(samples, original, rtol=0, atol=step)


@pytest.mark.parametrize(
    ("format", "codec"),
    [
        ("mp3", "libmp3lame"),
        ("mp2", "mp2"),
        ("adts", "aac"),
        ("ipod", "aac"),
        ("mpegts", "mp2"),
        ("flac", "flac"),
        ("aiff", "pcm_s16be"),
        ("ogg", "libopus"),
        ("webm", "libopus"),
    ],
)
def test_a_sound_file_has_its_length_and_no_warnings(format, codec, a):
    reader = AudioReader(Pipe(encode(a, format, codec)))
    assert reader.duration == pytest.approx(len(a) / RATE, abs=0.3)
    assert seconds_in(reader) == pytest.approx(len(a) / RATE, abs=0.1)
    assert reader.warnings == []


def test_recorded_formats_have_their_length_and_no_damage(speech):
    rows = (speech / "formats.tsv").read_text(encoding="utf-8").splitlines()[1:]
    assert rows
    for path, seconds, *_ in (row.split("\t") for row in rows):
        reader = AudioReader(speech / path)
        with av.open(speech / path) as container:
            gapless = container.metadata.get("iTunSMPB")
            if gapless and PYAV >= 19:  # earlier ones ignore it
                seconds = int(gapless.split()[3], 16) / container.streams.audio[0].rate
            has_other_tracks = len(container.streams.audio) > 1
        assert seconds_in(reader) == pytest.approx(float(seconds), abs=0.02), path
        assert ["left out track" in w for w in reader.warnings] == [True] * has_other_tracks, path


def test_a_headerless_file_is_known_by_its_extension(tmp_path):
    (tmp_path / "call.ul").write_bytes(b"\xff" * 4410)
    assert read_all(tmp_path / "call.ul")[0].shape == (1, 4410)


@pytest.mark.parametrize("format", ["wav", "matroska"])
def test_tags_that_are_not_utf8_do_no_harm(format, a):
    data = mux([Sound(a, language="cafe")], format, tags={"title": "cafe"})
    assert b"cafe" in data
    np.testing.assert_array_equal(read_all(data.replace(b"cafe", b"caf\xe9"))[0], a[None])


def test_sound_that_starts_late_stays_on_the_clock_of_its_video(a):
    samples, warnings = read_all(mux([Sound(a[:RATE], start=3)], picture_seconds=1))
    np.testing.assert_array_equal(samples[0], np.pad(a[:RATE], (3 * RATE, 0)))
    assert warnings == []


@pytest.mark.parametrize("placeholder", [0xFFFFFFFF, 0x7FFFF000, 0])
@pytest.mark.parametrize("form", [bytes, Pipe])
def test_a_streamed_wav_header_is_not_trusted(form, placeholder, a):
    samples, warnings = read_all(form(with_placeholder_sizes(encode(a), placeholder)))
    np.testing.assert_array_equal(samples, a[None])
    assert warnings == []


def test_an_m4a_with_its_index_last_is_read_from_a_named_pipe(tmp_path, story):
    m4a = encode(story, "ipod", "aac")
    assert m4a.index(b"moov") > 0.9 * len(m4a)
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[m4a], daemon=True).start()
    np.testing.assert_array_equal(read_all(tmp_path / "pipe")[0], read_all(m4a)[0])


def test_a_header_alone_is_empty_audio():
    assert AudioReader(encode(np.zeros(0))).read() is None


# Damage


def test_joined_mp3s_may_differ_in_rate_and_channels(a):
    reader = AudioReader(mp3(a) + mp3(np.stack([a, a]), rate=32000, tags={"title": "Second"}))
    blocks = blocks_of(reader)
    assert list(dict.fromkeys((len(s), rate) for s, rate in blocks)) == [(1, RATE), (2, 32000)]
    assert sum(s.shape[1] for s, _ in blocks) == pytest.approx(2 * len(a), abs=0.3 * RATE)
    assert reader.warnings == []


def test_tags_between_joined_mp3s_take_no_time(a):
    cover = np.random.default_rng(0).bytes(1 << 17)
    id3v2 = b"ID3\x03\x00\x00" + bytes([0, 8, 0, 0]) + cover  # the size, in 7-bit bytes
    id3v1 = b"TAG" + b"A title".ljust(125, b"\0")
    samples, warnings = read_all(mp3(a) + id3v1 + id3v2 + mp3(a) + id3v1)
    assert samples.shape[1] == pytest.approx(2 * len(a), abs=0.2 * RATE)
    assert warnings == []


@pytest.mark.parametrize("count", [1, 60])
def test_zeroed_mp3_frames_become_silence_of_their_length(count, story):
    whole = mp3(story)  # some encoders understate their delay
    samples, warnings = read_all(zero_mp3_frames(whole, at=8, count=count))
    assert lag(samples[0], read_all(whole)[0][0], at=15) == pytest.approx(0, abs=0.005)
    (warning,) = warnings
    assert re.search(r"from 0:00:0(7\.9|8\.0)", warning)


@pytest.mark.parametrize(
    ("format", "codec"),
    [("mp3", "libmp3lame"), ("flac", "flac"), ("ogg", "libopus"), ("ipod", "aac")],
)
def test_times_after_damage_stay_on_the_clock_of_the_file(format, codec, story):
    data = bytearray(encode(story, format, codec))
    middle = len(data) // 2
    data[middle : middle + 2000] = np.random.default_rng(1).bytes(2000)
    samples, warnings = read_all(data)
    mono = samples[0, ::3] if codec == "libopus" else samples[0]  # Opus decodes at 48 kHz
    assert lag(mono, story, at=15) == pytest.approx(0, abs=0.05)
    assert warnings and all("damaged" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("format", "codec"),
    [("mp3", "libmp3lame"), ("flac", "flac"), ("wav", "pcm_s16le"), ("webm", "libopus")],
)
def test_a_cut_file_gives_what_is_there_and_a_warning(format, codec, story):
    data = encode(story, format, codec)
    reader = AudioReader(data[: len(data) // 2])
    assert seconds_in(reader) == pytest.approx(10, abs=1)
    (warning,) = reader.warnings
    assert re.match(r"no audio after 0:00:(09|10).*cut off", warning)


def test_a_clock_that_restarts_is_no_loss(a):
    reader = AudioReader(2 * encode(a, "ogg", "libopus"))
    assert seconds_in(reader) == pytest.approx(2 * len(a) / RATE, abs=0.05)
    assert reader.warnings == []


def link(samples, codec="libopus", **settings):
    return mux([Sound(samples, codec, **settings)], "ogg")


@pytest.mark.parametrize(
    "layouts",
    [
        [("libopus", 2, 48000), ("libopus", 1, 48000), ("libopus", 2, 48000)],
        [("vorbis", 2, 44100), ("vorbis", 2, 22050)],
        [("flac", 1, RATE), ("libopus", 1, 48000), ("vorbis", 2, 32000)],
    ],
    ids=["channels", "rate", "codec"],
)
def test_every_link_of_a_chained_ogg_is_read(layouts, a):
    links = [link(np.tile(a, (n, 1)), codec, rate=rate) for codec, n, rate in layouts]
    reader = AudioReader(b"".join(links))
    seconds = sum(len(a) / rate for *_, rate in layouts)
    assert reader.duration == pytest.approx(seconds, abs=0.1)
    blocks = blocks_of(reader)
    assert sum(s.shape[1] / rate for s, rate in blocks) == pytest.approx(seconds, abs=0.1)
    alone = [block for data in links for block in blocks_of(AudioReader(data))]
    np.testing.assert_equal(blocks, alone)
    assert reader.warnings == []


def test_a_link_is_found_wherever_it_lies(a, monkeypatch):
    first, second = link(a[:RATE]), link(np.stack([a, a])[:, :RATE])
    # So a chunk ends in the next page's header.
    for chunk in range(len(first) - 1, len(first) + 16):
        monkeypatch.setattr("harken.media.ogg._CHUNK", chunk)
        assert seconds_in(AudioReader(first + second)) == pytest.approx(2, abs=0.01)


def test_a_link_that_joins_a_broadcast_late_brings_no_silence(a):
    reader = AudioReader(link(a) + link(np.stack([a, a]), start=500))
    assert seconds_in(reader) == pytest.approx(2 * len(a) / RATE, abs=0.05)
    assert reader.warnings == []


def test_damage_in_a_chain_is_reported_on_the_clock_of_the_whole(story):
    sound = link(story[: 10 * RATE])
    holed = sound[: len(sound) // 2] + bytes(100) + sound[len(sound) // 2 + 100 :]
    reader = AudioReader(sound + sound[:60] + holed)
    assert seconds_in(reader) == pytest.approx(20, abs=0.05)
    skipped, gap = reader.warnings
    assert skipped.startswith("the part that begins at 0:00:10.00 was skipped")
    assert re.match(r"audio from 0:00:1[345]", gap)
    with pytest.raises(AudioError, match="too damaged"):
        AudioReader(sound[:60] + bytes(10) + sound[:60]).read()


def without_track_lengths(matroska):
    """Imitate muxers that, unlike FFmpeg, do not tag each track with its length."""
    assert b"DURATION" in matroska
    return matroska.replace(b"DURATION", b"XURATION")


def with_unknown_size(matroska):
    size = matroska.index(b"\x18\x53\x80\x67") + 4
    return matroska[:size] + b"\x01" + b"\xff" * 7 + matroska[size + 8 :]


@pytest.mark.parametrize("form", [bytes, without_track_lengths, with_unknown_size])
@pytest.mark.parametrize("format", ["matroska", "webm"])
def test_a_picture_may_outlast_the_sound(format, form, a):
    reader = AudioReader(form(mux([Sound(a, "libopus")], format, picture_seconds=12)))
    assert seconds_in(reader) == pytest.approx(len(a) / RATE, abs=0.05)
    assert reader.warnings == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: with_unknown_size(data)[: len(data) // 2],
        lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
    ],
    ids=["cut", "of unknown size", "zeroed"],
)
def test_a_cut_film_gives_a_warning(damage, story):
    reader = AudioReader(damage(mux([Sound(story)], picture_seconds=22)))
    assert seconds_in(reader) == pytest.approx(10, abs=1.5)
    (warning,) = reader.warnings
    assert "cut off" in warning


def test_a_cut_film_gives_a_warning_though_its_picture_is_whole(story):
    # The video is written first, and this option keeps nearly all of it ahead of the audio.
    data = mux([Sound(story)], picture_seconds=20, options={"max_interleave_delta": "1"})
    (warning,) = read_all(data[: len(data) // 2])[1]
    assert "cut off" in warning


def test_warnings_are_bounded(story):
    data = mp3(story)
    for at in np.arange(18, 2, -0.4):
        data = zero_mp3_frames(data, at)
    warnings = read_all(data)[1]
    assert len(warnings) == 21 and warnings[-1].startswith("more audio was lost")


def found_by_ffmpeg(data):
    """What FFmpeg alone makes of a file: audio, nothing or an error."""
    tags = {"metadata_errors": "replace"} if PYAV < 19 else {}
    with suppress(av.FFmpegError), av.open(io.BytesIO(data), **tags) as container:
        packets = container.demux(audio=0) if container.streams.audio else ()
        for number, packet in enumerate(packets):
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    return "audio" if MIN_RATE <= frame.sample_rate <= MAX_RATE else "error"
                if not (number or packet.size) and packet.stream.codec_context:
                    return "nothing"
    return "error"


@pytest.mark.parametrize(
    ("format", "codec"),
    [
        ("mp3", "libmp3lame"),
        ("adts", "aac"),
        ("ipod", "aac"),
        ("flac", "flac"),
        ("ogg", "libopus"),
        ("webm", "libopus"),
        ("mpegts", "mp2"),
        ("wav", "pcm_s16le"),
    ],
)
def test_random_damage_ends_as_it_does_for_ffmpeg_alone(format, codec, a):
    sound = encode(a[: 2 * RATE], format, codec)
    random = np.random.default_rng(7)
    readable = 0
    for _ in range(40):
        data = np.frombuffer(sound, np.uint8).copy()
        reach = random.choice([200, len(data)])  # the header, or anywhere
        data[random.integers(reach, size=4)] = random.integers(256, size=4)
        try:
            found = "audio" if blocks_of(AudioReader(data.tobytes())) else "nothing"
        except AudioError as error:
            assert str(error).startswith("<bytes>: ")
            found = "error"
        assert found == found_by_ffmpeg(data.tobytes())
        readable += found == "audio"
    assert readable >= 10


# Errors


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "Is a directory"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("Just some words.\n" * 50), "not an audio or video file"),
        (lambda path: path.write_bytes(mux([], picture_seconds=1)), "no audio stream"),
        (lambda path: path.write_bytes(encode(clip("a"), "ipod", "aac")[:9000]), "too damaged"),
        (lambda path: path.write_bytes(encode(np.zeros(90), rate=9)), "rate of 9 Hz"),
    ],
    ids=["missing", "folder", "empty", "text", "silent film", "no index", "absurd rate"],
)
def test_an_error_names_the_file_and_the_cause(make, cause, tmp_path):
    path = tmp_path / "talk.m4a"
    make(path)
    reader = AudioReader(path)
    for _ in range(2):
        with pytest.raises(AudioError, match=f"^{re.escape(str(path))}: .*{cause}"):
            reader.read()


def test_a_file_that_cannot_be_opened_has_no_duration(tmp_path):
    reader = AudioReader(tmp_path / "missing.wav")
    assert reader.duration is None
    with pytest.raises(AudioError, match="No such file"):
        reader.read()


def test_unusable_file_objects_are_explained():
    with clip_path("a").open(encoding="utf-8") as text, pytest.raises(AudioError, match="'rb'"):
        AudioReader(text).read()
    with clip_path("a").open("rb") as file:
        reader = AudioReader(file)
    with pytest.raises(AudioError, match=r"a\.flac: .*closed"):
        reader.read()


def test_a_failing_read_is_an_audio_error():
    class Failing(Pipe):
        def readinto(self, buffer):
            raise OSError(5, "Input/output error")

    with pytest.raises(AudioError, match="<file>: Input/output error"):
        AudioReader(Failing(b"")).read()


@pytest.mark.parametrize(
    "name", ["données 音声 é 1.wav", "concat:a.wav", "pipe:0", "12:30 %d.wav", os.fsdecode(b"\xe9")]
)
def test_any_name_is_a_local_file(name, tmp_path, monkeypatch, a):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(encode(a))
    np.testing.assert_array_equal(read_all(name)[0], a[None])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "ffconcat version 1.0\nfile other.mp3\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nother.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_opens_no_other_file(name, text, tmp_path, monkeypatch, a):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp3").write_bytes(mp3(a))
    (tmp_path / name).write_text(text)
    with av.open(name) as followed:
        assert next(followed.decode(audio=0)).samples  # FFmpeg alone does follow the playlist
    with pytest.raises(AudioError, match=name):
        AudioReader(name).read()


def test_no_url_is_opened(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/talk.mp3"
        playlist = tmp_path / "list.m3u8"
        playlist.write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{url}\n#EXT-X-ENDLIST\n"
        )
        for audio in (url, playlist):
            with pytest.raises(AudioError):
                AudioReader(audio).read()
        assert select.select([server], [], [], 0)[0] == []


# Resources


def test_nothing_is_opened_before_it_is_needed(tmp_path, a):
    reader = AudioReader(tmp_path / "later.wav")
    (tmp_path / "later.wav").write_bytes(encode(a))
    assert reader.duration == pytest.approx(len(a) / RATE, abs=1e-3)
    reader.close()


@pytest.mark.parametrize("finish", [AudioReader.close, blocks_of])
def test_the_file_is_released_on_closing_and_at_its_end(finish):
    gc.collect()  # or a later collection could close other tests' files between the counts
    before = len(os.listdir("/dev/fd"))
    reader = AudioReader(clip_path("a"))
    reader.read()
    assert len(os.listdir("/dev/fd")) == before + 1
    finish(reader)
    assert len(os.listdir("/dev/fd")) == before
    assert reader.read() is None


def test_memory_does_not_follow_the_length_of_a_piped_file():
    pipe = Pipe(encode(np.zeros(300 * RATE)))  # 10 MB, and twice that as floats
    tracemalloc.start()
    try:
        frames = sum(samples.shape[1] for samples, _ in iter(AudioReader(pipe).read, None))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert frames == 300 * RATE and peak < 2_000_000


def test_arrays_do_not_load_ffmpeg():
    code = "import sys, harken.media as m; m.AudioReader([0.0]).read(); print('av' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


# Arrays

WAVE = np.sin(np.arange(40_000) / 9) * 0.9
STEREO = np.stack([WAVE, WAVE / 2])


@pytest.mark.parametrize(
    ("array", "expected", "step"),
    [
        pytest.param(WAVE, WAVE[None], 1e-7, id="float64"),
        pytest.param(WAVE.astype(np.float16), WAVE[None], 1e-3, id="float16"),
        pytest.param(WAVE.tolist(), WAVE[None], 1e-7, id="list"),
        pytest.param((WAVE * 2**15).astype(np.int16), WAVE[None], 2**-15, id="int16"),
        pytest.param((WAVE * 2**15).astype(">i2"), WAVE[None], 2**-15, id="big-endian"),
        pytest.param((WAVE * 2**31).astype(np.int32), WAVE[None], 1e-7, id="int32"),
        pytest.param((WAVE * 128 + 128).astype(np.uint8), WAVE[None], 2**-7, id="uint8"),
        pytest.param(WAVE[:, None], WAVE[None], 1e-7, id="(n, 1)"),
        pytest.param(WAVE[None], WAVE[None], 1e-7, id="(1, n)"),
        pytest.param(STEREO, STEREO, 1e-7, id="(2, n)"),
        pytest.param(STEREO.T.copy(), STEREO, 1e-7, id="(n, 2)"),
        pytest.param(WAVE.astype(np.float32)[::-3], WAVE[None, ::-3], 1e-7, id="strided"),
        pytest.param(WAVE * 2, WAVE[None] * 2, 1e-6, id="overshoot"),
    ],
)
def test_arrays_are_scaled_and_put_channels_first(array, expected, step):
    np.testing.assert_allclose(read_all(array)[0], expected, rtol=0, atol=step)


@pytest.mark.parametrize(("given", "rate"), [(None, 16000), (8000, 8000), (np.int64(48000), 48000)])
def test_an_array_has_the_rate_given(given, rate):
    reader = AudioReader(WAVE, given)
    assert reader.duration == len(WAVE) / rate
    assert {block_rate for _, block_rate in blocks_of(reader)} == {rate}


@pytest.mark.parametrize("array", [[], np.zeros((0, 2)), np.zeros(0, np.int16)])
def test_an_empty_array_is_empty_audio(array):
    reader = AudioReader(array)
    assert (reader.duration, reader.read()) == (0, None)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (WAVE * 32768, "reach 29491.*32768"),
        (np.zeros(100, np.int64), "int64"),
        (np.zeros(100, np.complex64), "complex64"),
        (np.zeros(100, bool), "bool"),
        (np.zeros((2, 3)), r"shape \(2, 3\)"),
        (np.zeros((80, 3000)), r"shape \(80, 3000\)"),
        (np.zeros((1, 2, 100)), r"shape \(1, 2, 100\)"),
        ([[0.0, 0.0], [0.0]], "cannot be read as an array"),
        (None, "not NoneType"),
    ],
)
def test_an_unusable_array_is_refused_with_the_cause(array, cause):
    with pytest.raises(AudioError, match=cause):
        AudioReader(array).read()


@pytest.mark.parametrize("rate", [0, -8000, 16, 44100.5, float("nan"), "16000", True])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(OptionError, match="sample_rate"):
        AudioReader(WAVE, rate)


def test_a_rate_is_refused_for_a_file():
    with pytest.raises(OptionError, match=r"sample_rate.*a\.flac"):
        AudioReader(clip_path("a"), 16000)
