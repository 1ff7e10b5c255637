"""Times three programs on faster-whisper and on Harken.

PYTHONPATH=tests:tests/support python tests/switching/measure.py SPEECH CONVERTED_BASE
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import programs

import harken
from helpers import encode, load_samples, normalise, recorded, word_error


def measure(program, python, model, rows):
    before, start = os.times(), time.perf_counter()
    texts = program(python, model, [row["wav"] for row in rows])
    wall, after = time.perf_counter() - start, os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])  # the children's user and system time
    words = [len(normalise(row["text"]).split()) for row in rows]
    errors = sum(word_error(r["text"], t) * n for r, t, n in zip(rows, texts, words, strict=True))
    return f"{cpu:.1f} s CPU, {wall:.1f} s wall, {errors:.0f} errors in {sum(words)} words"


def main(speech, converted, folder):
    harken.compile_model("base")
    python = programs.install(folder / "environment")
    chapter, utterances = recorded(speech, "long")[1:2], recorded(speech, "short")[:10]
    for row in chapter + utterances:
        row["wav"] = folder / f"{row['path'].stem}.wav"
        row["wav"].write_bytes(encode(load_samples(row["path"])))
    sides = {
        "faster-whisper": ([python], converted),
        "Harken": ([python, "-m", "harken.compat"], "base"),
    }
    for program, rows in [
        (programs.whisper_ctranslate2, chapter),
        (programs.speech_recognition, utterances),
        (programs.wyoming_faster_whisper, utterances),
    ]:
        print(f"{program.__name__}, {sum(float(row['seconds']) for row in rows):.0f} s of audio")
        for name, (command, model) in sides.items():
            # The first start also compiles the Python files.
            program(command, model, [min(utterances, key=lambda r: float(r["seconds"]))["wav"]])
            print(f"  {name}: {measure(program, command, model, rows)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), sys.argv[2], Path(temporary))
