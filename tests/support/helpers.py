"""Clips, text comparison and the check that every transcript must pass."""

import base64
import csv
import io
import itertools
import json
import subprocess
import time
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

RATE = 16000
CLIPS = Path(__file__).parents[1] / "clips"
STORED = Path(__file__).parents[1] / "stored"  # a sample of each released format


def clip_path(name):
    """One of a, b, long, word, thanks, numbers and spelt."""
    (path,) = CLIPS.glob(f"{name}.*")
    return path


def clip(name):
    return load_samples(clip_path(name))


def text_of(name):
    return json.loads((CLIPS / "texts.json").read_text(encoding="utf-8"))[name]


def load_samples(path, rate=RATE):
    """Mono float32 samples, decoded and resampled by FFmpeg rather than by Harken."""
    resampler = av.AudioResampler("flt", "mono", rate)
    with av.open(path) as container:
        frames = itertools.chain(container.decode(audio=0), [None])
        pieces = [out.to_ndarray()[0] for frame in frames for out in resampler.resample(frame)]
    return np.concatenate(pieces)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


@dataclass
class Sound:
    """An audio track of (frames,) or (channels, frames) float samples."""

    samples: np.ndarray
    codec: str = "pcm_s16le"
    rate: int = RATE
    start: float = 0
    language: str | None = None
    disposition: str | None = None


def encode(samples, format="wav", codec="pcm_s16le", *, rate=RATE, tags=None):
    """The bytes of a file that holds (frames,) or (channels, frames) float samples."""
    return mux([Sound(samples, codec, rate)], format, tags=tags)


def data_url(samples):
    return "data:audio/wav;base64," + base64.b64encode(encode(samples)).decode()


def mux(sounds, format="matroska", *, picture_seconds=0, tags=None, options=None):
    """The bytes of a file with these audio tracks, and perhaps a picture."""
    file = io.BytesIO()
    with av.open(file, "w", format=format, container_options=options or {}) as container:
        container.metadata.update(tags or {})
        sources = [_picture_packets(container, picture_seconds)] if picture_seconds else []
        sources += [_sound_packets(container, sound) for sound in sounds]
        container.start_encoding()
        for packets in sources:
            for packet in packets:
                container.mux(packet)
    return file.getvalue()


def _sound_packets(container, sound):
    samples, rate = np.atleast_2d(sound.samples).astype(np.float32), sound.rate
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(samples)]
    stream = container.add_stream(sound.codec, rate=rate, layout=layout)
    stream.codec_context.options = {"strict": "experimental"}  # for FFmpeg's Vorbis encoder
    if sound.language:
        stream.metadata["language"] = sound.language
    if sound.disposition:
        stream.disposition = av.stream.Disposition[sound.disposition]

    def frames():
        for start in range(0, samples.shape[1], rate):
            second = samples[:, start : start + rate].T.flatten()[None]
            frame = av.AudioFrame.from_ndarray(second, format="flt", layout=layout)
            frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
            frame.pts = round(sound.start * rate) + start
            yield frame

    return map(stream.encode, itertools.chain(frames(), [None]))


def _picture_packets(container, seconds):
    stream = container.add_stream("libvpx", rate=1, width=16, height=16)
    black = np.zeros((16, 16, 3), np.uint8)
    frames = [av.VideoFrame.from_ndarray(black, format="rgb24") for _ in range(seconds)]
    return map(stream.encode, [*frames, None])


def with_placeholder_sizes(wav, placeholder=0xFFFFFFFF):
    """A WAV as it is written to a pipe, before its length is known."""
    size = placeholder.to_bytes(4, "little")
    data = wav.index(b"data") + 4
    return wav[:4] + size + wav[8:data] + size + wav[data + 4 :]


def zero_mp3_frames(mp3, at, count=1):
    """The MP3 with `count` frames zeroed, from `at` seconds on."""
    with av.open(io.BytesIO(mp3)) as container:
        later = (p for p in container.demux() if p.size and p.pts * p.time_base >= at)
        packets = list(itertools.islice(later, count))
    start, end = packets[0].pos, packets[-1].pos + packets[-1].size
    return mp3[:start] + bytes(end - start) + mp3[end:]


def normalise(text):
    """Lower case, without punctuation or symbols, and with single spaces."""
    text = unicodedata.normalize("NFKC", text).lower().replace("'", "").replace("\u2019", "")
    return " ".join("".join(" " if unicodedata.category(c)[0] in "PS" else c for c in text).split())


def word_error(reference, text):
    """Edits between the normalised texts, as a fraction of the reference's words."""
    expected, found = normalise(reference).split(), normalise(text).split()
    row = list(range(len(found) + 1))
    for i, wanted in enumerate(expected, 1):
        above, row = row, [i]
        for j, word in enumerate(found):
            row.append(min(above[j] + (word != wanted), above[j + 1] + 1, row[j] + 1))
    return row[-1] / max(len(expected), 1)


def check_result(result, *, overlapping=False):
    """Assert what holds for every transcript, and return it.

    `overlapping` lets a segment start before the last has ended, as with a speaker per channel.
    """
    assert not any(unicodedata.category(c) == "Cs" for c in result.text), "not valid UTF-8"
    assert "".join(segment.text for segment in result.segments) == result.text
    _check_times(result.segments, 0, result.duration, overlapping)
    for segment in result.segments:
        if segment.words is not None:
            assert "".join(word.word for word in segment.words) == segment.text
            _check_times(segment.words, segment.start, segment.end, overlapping=False)
    for span in (*result.dropped, *result.turns):
        assert 0 <= span.start <= span.end <= result.duration
    return result


def _check_times(spans, earliest, latest, overlapping):
    for span in spans:
        assert earliest <= span.start <= span.end <= latest, span
        earliest = span.start if overlapping else span.end


def recorded(speech, name, language=None):
    """The rows of a set in the speech folder, each with its full path."""
    with (speech / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [{**r, "path": speech / r["path"]} for r in rows if language in (None, r["language"])]


def longest_in(speech, language):
    """The samples of the longest recorded sentence in a language, which is the surest to detect."""
    rows = recorded(speech, "languages", language)
    return load_samples(max(rows, key=lambda row: len(row["text"]))["path"])


def words_of(result):
    return [word for segment in result.segments for word in segment.words]


def hiss(seconds, level=0.01, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def telephone(samples):
    """Only the band from 300 to 3400 Hz."""
    pitches = np.fft.rfftfreq(len(samples), 1 / RATE)
    spectrum = np.fft.rfft(samples) * (pitches >= 300) * (pitches <= 3400)
    return np.fft.irfft(spectrum, len(samples)).astype(np.float32)


def music(seconds):
    """Plucked chords, four to the second."""
    random, time = np.random.default_rng(0), np.arange(RATE // 4) / RATE
    chords = []
    for _ in range(round(seconds * 4)):
        pitches = 220 * 2 ** ((random.integers(12) + np.array([0, 4, 7, 12, 19])) / 12)
        chords.append(np.sin(2 * np.pi * pitches[:, None] * time).sum(0) * np.exp(-6 * time))
    return (0.05 * np.concatenate(chords)).astype(np.float32)


def kill_once_written(command, folder, pattern):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not list(folder.glob(pattern)):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
