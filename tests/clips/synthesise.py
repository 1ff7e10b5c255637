"""Synthesise the compiler's clips and the tests' clips with Piper's public-domain voices, and
in other languages than English with eSpeak NG.

    apt-get install espeak-ng
    pip install piper-tts av huggingface_hub
    python tests/clips/synthesise.py [NAME ...]

Piper draws its own noise, so each run gives slightly different audio.
"""

import functools
import io
import json
import os
import subprocess
import sys
import wave
import zlib
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download

RATE = 16000
TESTS = Path(__file__).resolve().parent
COMPILER = TESTS.parents[1] / "python" / "harken" / "compile" / "clips"

LINDA = "en/en_US/ljspeech/medium/en_US-ljspeech-medium"
JOHN = "en/en_US/john/medium/en_US-john-medium"
CORI = "en/en_GB/cori/high/en_GB-cori-high"
ESPEAK = "espeak/"  # and a language

STORY = (
    "Early in the spring, my sister bought an old house at the edge of a small town. "
    "The roof was full of holes, and nobody had lived there for many years. "
    "We drove out together on a cold morning to see what could be done. "
    "Behind the kitchen we found a garden with apple trees and a broken stone wall. "
    "A friendly woman from across the road brought us hot coffee and fresh bread. "
    "She told us that a doctor had built the place when she was still a child. "
    "Our first job was to carry all the heavy furniture down the stairs. "
    "Under one of the beds there was a wooden box filled with letters and pictures. "
    "Most of them came from a young man who had worked on a ship. "
    "He wrote about storms, strange cities, and how much he missed his family. "
    "During the summer we painted every room and put new glass in the windows. "
    "Friends came to help on the weekends, although some of them only wanted to swim in the river. "
    "The hardest part was the water, because the pipes had frozen long ago. "
    "It took several weeks to find someone who knew how to repair them. "
    "When the leaves began to fall, the work was almost finished. "
    "We invited the whole street to dinner and cooked far too much food. "
    "People stayed until midnight, singing songs and telling stories by the fire. "
    "Now the winter has arrived, and snow covers the fields around the village. "
    "My sister says that she has never been happier in her life. "
    "Next year she hopes to keep some chickens and learn to make her own cheese."
)


@dataclass(frozen=True)
class Clip:
    path: Path
    voice: str
    text: str
    peak_db: float = -4
    noise_db: float = -70
    noise_slope: float = 1  # the floor's power falls as 1 / frequency ** slope
    margin: float = 0.15  # seconds kept before and after the speech
    slowness: float = 1


CLIPS = [
    Clip(COMPILER / "build-1.flac", JOHN, "Tomorrow.", -11, -62, 1),
    Clip(COMPILER / "build-2.flac", CORI, "Open the door.", -24, -76, 0),
    Clip(COMPILER / "build-3.flac", LINDA, "Where did you go?", -2, -58, 2),
    Clip(COMPILER / "build-4.flac", CORI, "The train to the coast leaves after lunch.", -6, -66, 1),
    Clip(
        COMPILER / "build-5.flac",
        JOHN,
        "Please remind me to call the bank before it closes this evening.",
        -20,
        -70,
        1.5,
    ),
    Clip(
        COMPILER / "build-6.flac",
        LINDA,
        "We stood by the lake for an hour, watching the small boats come in as the sun went down.",
        -15,
        -64,
        0.5,
        slowness=1.05,
    ),
    *(
        Clip(COMPILER / f"check-{language}.flac", f"{ESPEAK}{language}", text, peak, -65, 1, 0.3)
        for language, peak, text in (
            ("id", -8, "Besok pagi kami akan pergi ke pasar."),
            ("nl", -6, "Mijn vader leest elke ochtend de krant."),
            ("pl", -15, "Moja mama kupiła nowy samochód."),
            ("tr", -10, "Yarın sabah erkenden okula gideceğim."),
            ("ru", -10, "Моя сестра живёт в маленьком городе."),
        )
    ),
    Clip(
        COMPILER / "check-en-1.flac",
        CORI,
        "My brother found a better way to get to work in the morning.",
        -18,
        -72,
        0.5,
    ),
    Clip(
        COMPILER / "check-en-2.flac",
        JOHN,
        "After the meeting was over, the teacher walked slowly back to the school "
        "and wrote a long letter to the parents.",
        -4,
        -60,
        1.5,
    ),
    Clip(
        TESTS / "a.flac",
        LINDA,
        "The children walked to the river in the morning, "
        "and their mother made a big dinner for the whole family.",
    ),
    Clip(
        TESTS / "b.flac",
        JOHN,
        "Please bring your books to the office next week, "
        "because we need to finish this important project before summer.",
    ),
    Clip(TESTS / "long.opus", LINDA, STORY),
    Clip(TESTS / "word.flac", JOHN, "Yes.", margin=0, slowness=0.8),
    Clip(TESTS / "thanks.flac", CORI, "Thank you."),
    Clip(TESTS / "numbers.flac", CORI, "In 1984, a ticket to the city cost 25 dollars."),
    Clip(TESTS / "spelt.flac", LINDA, "aitch, ee, ell, ee, en.", -4, -40, 1, 0.4, 1.15),
    Clip(
        TESTS / "dictated.flac",
        LINDA,
        "Good morning, comma, new line, the report is ready, full stop.",
    ),
]


@functools.cache
def load_voice(name: str):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when Piper imports ONNX Runtime
    from piper import PiperVoice

    model = hf_hub_download("rhasspy/piper-voices", f"{name}.onnx")
    return PiperVoice.load(model, hf_hub_download("rhasspy/piper-voices", f"{name}.onnx.json"))


def resample(samples: np.ndarray, rate: int) -> np.ndarray:
    count = round(len(samples) * RATE / rate)
    return np.fft.irfft(np.fft.rfft(samples), count) * count / len(samples)


def trim(samples: np.ndarray) -> np.ndarray:
    loud = np.flatnonzero(np.abs(samples) > 0.01 * np.abs(samples).max())
    return samples[loud[0] : loud[-1] + 1]


def noise_floor(clip: Clip, count: int, random: np.random.Generator) -> np.ndarray:
    frequencies = np.maximum(np.fft.rfftfreq(count, 1 / RATE), 50)
    spectrum = np.fft.rfft(random.standard_normal(count)) / frequencies ** (clip.noise_slope / 2)
    noise = np.fft.irfft(spectrum, count)
    return noise / noise.std() * 10 ** (clip.noise_db / 20)


def sentences_of(clip: Clip) -> list[tuple[np.ndarray, int]]:
    """Each with its sample rate."""
    if clip.voice.startswith(ESPEAK):
        voice = clip.voice.removeprefix(ESPEAK)
        command = ["espeak-ng", "--stdout", "-s", "150", "-v", voice, clip.text]
        with wave.open(io.BytesIO(subprocess.check_output(command))) as file:
            pcm = np.frombuffer(file.readframes(file.getnframes()), np.int16)
            return [(pcm / 32768, file.getframerate())]
    voice = load_voice(clip.voice)
    from piper import SynthesisConfig

    sentences = voice.synthesize(clip.text, SynthesisConfig(length_scale=clip.slowness))
    return [(sentence.audio_float_array, sentence.sample_rate) for sentence in sentences]


def speak(clip: Clip) -> np.ndarray:
    random = np.random.default_rng(zlib.crc32(clip.path.stem.encode()))
    pieces = []
    for samples, rate in sentences_of(clip):
        pieces.append(trim(resample(samples, rate)))
        pieces.append(np.zeros(round(random.uniform(0.3, 0.6) * RATE)))
    speech = np.pad(np.concatenate(pieces[:-1]), round(clip.margin * RATE))
    speech *= 10 ** (clip.peak_db / 20) / np.abs(speech).max()
    return speech + noise_floor(clip, len(speech), random)


def save(path: Path, samples: np.ndarray) -> None:
    pcm = np.round(samples * 32767).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(pcm[None], format="s16", layout="mono")
    frame.sample_rate = RATE
    frame.pts = 0
    with av.open(str(path), "w") as container:
        codec = "libopus" if path.suffix == ".opus" else "flac"
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        stream.bit_rate = 32000
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def main(names: list[str]) -> None:
    for clip in CLIPS:
        if not names or clip.path.stem in names:
            samples = speak(clip)
            save(clip.path, samples)
            print(f"{clip.path.name}: {len(samples) / RATE:.2f} s")
    texts = {clip.path.stem: clip.text for clip in CLIPS if clip.path.parent == TESTS}
    (TESTS / "texts.json").write_text(json.dumps(texts, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
