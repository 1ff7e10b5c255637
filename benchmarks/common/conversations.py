"""Seeded conversations of read speech, with overlap and short replies, in several conditions."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import signal

from benchmarks.common.speech import Clip, Samples, load_set, read_table
from benchmarks.engines.adapters import SAMPLE_RATE

CONDITIONS = ("clean", "telephone", "echo", "noise", "two settings")
FRAME = SAMPLE_RATE // 100
REPLY_SHARE, OVERLAP_SHARE = 0.25, 0.25


@dataclass(frozen=True)
class Turn:
    speaker: int
    start: float
    samples: Samples
    source_text: str  # of the whole utterance that it was cut from

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / SAMPLE_RATE


@dataclass(frozen=True)
class Conversation:
    condition: str
    turns: list[Turn]
    samples: Samples

    @property
    def speakers(self) -> int:
        return len({turn.speaker for turn in self.turns})


def voices_of(speech: Path, *names: str, least_seconds: float = 30) -> dict[str, list[Clip]]:
    """The English utterances of each speaker who says enough."""
    voices = defaultdict(list)
    for name in names:
        speaker_of = {row["path"]: row["speaker"] for row in read_table(speech / f"{name}.tsv")}
        for clip in load_set(speech, name):
            if clip.language == "en":
                voices[speaker_of[clip.name]].append(clip)
    return {
        speaker: clips
        for speaker, clips in voices.items()
        if sum(clip.seconds for clip in clips) >= least_seconds
    }


def phrases(samples: Samples) -> list[tuple[int, int]]:
    """The stretches of sound between pauses of 0.15 s, in samples."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    level = 10 * np.log10(np.square(frames).mean(axis=1) + 1e-10)
    quiet, loud = np.percentile(level, [5, 95])
    sound = np.flatnonzero(level > max(loud - 30, quiet + 0.3 * (loud - quiet)))
    runs = np.split(sound, np.flatnonzero(np.diff(sound) > 15) + 1)
    return [
        (max(run[0] - 3, 0) * FRAME, (run[-1] + 5) * FRAME)
        for run in runs
        if len(run) and run[-1] - run[0] >= 20
    ]


def _remarks(clips: list[Clip], rng: random.Random) -> Iterator[tuple[Samples, str]]:
    """A speaker's utterances at one level, cut at pauses into turns of 1 to 10 s or so."""
    gain = 10 ** (rng.uniform(-30, -22) / 20)
    for clip in rng.sample(clips, len(clips)):
        samples = clip.samples()
        samples = samples * np.float32(gain / samples.std())
        waiting = phrases(samples)
        while waiting:
            first, last = waiting.pop(0)
            wanted = rng.choice((1, 2, 4, 8)) * SAMPLE_RATE
            while waiting and last - first < wanted:
                last = waiting.pop(0)[1]
            yield samples[first:last], clip.text


def _take_turns(voices: list[list[Clip]], seconds: float, rng: random.Random) -> list[Turn]:
    """Everyone speaks twice. After that, some speak more often than others."""
    remarks = {speaker: _remarks(clips, rng) for speaker, clips in enumerate(voices)}
    eagerness = [rng.uniform(0.2, 1) for _ in voices]
    opening = 2 * list(remarks)
    turns: list[Turn] = []
    end, last = 0.5, None
    while opening or end < seconds:
        others = [speaker for speaker in remarks if speaker != last or len(voices) == 1]
        if not others:
            break
        is_reply = not opening and rng.random() < REPLY_SHARE
        speaker = (
            opening.pop(0) if opening else rng.choices(others, [eagerness[s] for s in others])[0]
        )
        samples, text = next(remarks[speaker], (None, ""))
        if samples is None:
            del remarks[speaker]
            continue
        if is_reply:
            samples = samples[: round(rng.uniform(0.4, 1) * SAMPLE_RATE)]
        start = end + rng.uniform(0.05, 0.8)
        if turns and len(voices) > 1 and rng.random() < OVERLAP_SHARE:
            start = max(end - rng.uniform(0.2, 1), (turns[-1].start + end) / 2)
        turns.append(Turn(speaker, start, samples, text))
        end, last = max(end, turns[-1].end), speaker
    return turns


def with_echo(samples: Samples, decay_seconds: float, noise: np.random.Generator) -> Samples:
    """As heard at a random distance, in a room whose echo falls by 60 dB in that time."""
    times = np.arange(round(decay_seconds * SAMPLE_RATE)) / SAMPLE_RATE
    response = noise.standard_normal(len(times)) * 10 ** (-3 * times / decay_seconds)
    response *= 10 ** (-noise.uniform(0, 10) / 20) / np.linalg.norm(response)
    response[0] = 1
    return signal.oaconvolve(samples, response)[: len(samples)].astype(np.float32)


def with_noise(samples: Samples, noise: np.random.Generator) -> Samples:
    """From 15 to 25 dB below the loud parts of the speech, and of a random colour."""
    sound = signal.lfilter([1], [1, -noise.uniform(0.5, 0.98)], noise.standard_normal(len(samples)))
    level = np.sqrt(np.mean(samples**4) / np.mean(samples**2) / 3) * 10 ** (
        -noise.uniform(15, 25) / 20
    )
    return (samples + sound * (level / sound.std())).astype(np.float32)


def in_another_setting(samples: Samples, noise: np.random.Generator) -> Samples:
    """Through another microphone, in another room, with other noise."""
    hertz = (0, 200, 500, 1000, 2000, 4000, SAMPLE_RATE / 2)
    gains = 10 ** (noise.uniform(-6, 6, len(hertz)) / 20)
    coloured = signal.oaconvolve(samples, signal.firwin2(257, hertz, gains, fs=SAMPLE_RATE), "same")
    return with_noise(with_echo(coloured, noise.uniform(0.15, 0.4), noise), noise)


def by_telephone(samples: Samples) -> Samples:
    """From 300 to 3,400 Hz, in 8-bit mu-law at 8 kHz."""
    band = signal.butter(4, (300, 3400), "bandpass", fs=8000, output="sos")
    narrow = signal.sosfilt(band, signal.resample_poly(samples, 1, 2))
    coded = np.round(127 * np.log1p(255 * np.abs(narrow)) / np.log(256)) / 127
    restored = np.sign(narrow) * np.expm1(coded * np.log(256)) / 255
    return signal.resample_poly(restored, 2, 1)[: len(samples)].astype(np.float32)


def conversation(voices: dict[str, list[Clip]], seed: int, count: int) -> Conversation:
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    condition = CONDITIONS[seed % len(CONDITIONS)]
    turns = _take_turns(rng.sample(list(voices.values()), count), 40 + 15 * count, rng)
    length = round((max(turn.end for turn in turns) + 0.5) * SAMPLE_RATE)
    tracks = np.zeros((count, length), np.float32)
    for turn in turns:
        first = round(turn.start * SAMPLE_RATE)
        tracks[turn.speaker, first : first + len(turn.samples)] += turn.samples
    if condition == "echo":
        decay = rng.uniform(0.3, 0.6)
        tracks = np.stack([with_echo(track, decay, noise) for track in tracks])
    elif condition == "two settings":  # everyone moves at the start of one turn
        move = round(turns[len(turns) // 2].start * SAMPLE_RATE)
        for track in filter(np.any, tracks[:, move:]):
            track[:] = in_another_setting(track, noise) * (track != 0)
    hum = signal.lfilter([1], [1, -0.9], noise.standard_normal(length))
    mix = tracks.sum(axis=0) + hum * (10 ** (rng.uniform(-60, -50) / 20) / hum.std())
    mix = with_noise(mix, noise) if condition == "noise" else mix.astype(np.float32)
    return Conversation(condition, turns, by_telephone(mix) if condition == "telephone" else mix)
