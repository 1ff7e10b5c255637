"""From the start of a process to the text of a 5 s WAV file, with the models in the file cache."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.common.arguments import add_peers, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, percent, print_table
from benchmarks.common.speech import load_set
from benchmarks.engines.adapters import FASTER_WHISPER, HARKEN, OPENVINO, WHISPER_CPP, wav_bytes
from harken.evaluate.scoring import word_errors

ROUNDS = 3
REQUIRED_LEAD = 4

# Each takes the model, the file and the threads.
FASTER_WHISPER_PROGRAM = """
import sys
sys.modules.update(torch=None, transformers=None)
from faster_whisper import WhisperModel
model = WhisperModel(sys.argv[1], "cpu", compute_type="int8", cpu_threads=int(sys.argv[3]))
segments, _ = model.transcribe(
    sys.argv[2], "en", beam_size=1, temperature=0, without_timestamps=True
)
print(*(segment.text for segment in segments))
"""
OPENVINO_PROGRAM = """
import sys, wave
sys.modules.update(openvino_telemetry=None)
import numpy, openvino_genai
file = wave.open(sys.argv[2])
samples = numpy.frombuffer(file.readframes(file.getnframes()), "<i2") / numpy.float32(32768)
pipeline = openvino_genai.WhisperPipeline(
    sys.argv[1], "CPU", INFERENCE_NUM_THREADS=int(sys.argv[3]), CACHE_DIR=sys.argv[2] + ".cache"
)
print(pipeline.generate(samples, language="<|en|>", task="transcribe").texts[0])
"""


def commands(args: argparse.Namespace, model: str, file: Path) -> dict[str, list[object]]:
    def python(program: str, folder: str) -> list[object]:
        return [
            args.peer_python,
            "-c",
            program,
            args.peer_models / folder / model,
            file,
            args.threads,
        ]

    found = {
        HARKEN: [
            *(sys.executable, "-m", "harken", "transcribe", file),
            *("--model", model, "--language", "en", "--threads", args.threads),
        ],
        FASTER_WHISPER: python(FASTER_WHISPER_PROGRAM, "ctranslate2"),
        OPENVINO: python(OPENVINO_PROGRAM, "openvino"),
    }
    if args.whisper_cpp:
        found[WHISPER_CPP] = [
            *(args.whisper_cpp.with_name("whisper-cli"), file, "--threads", args.threads),
            *("--model", args.peer_models / "ggml" / f"{model}-q8_0.bin", "--no-gpu"),
            *("--beam-size", 1, "--best-of", 1, "--no-fallback", "--no-timestamps"),
        ]
    return found


def run(command: list[object]) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return time.perf_counter() - began, done.stdout


def measure(args: argparse.Namespace, model: str, limits: Limits) -> None:
    clip = min(load_set(args.speech, "short"), key=lambda clip: abs(clip.seconds - 5))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "clip.wav")
        file.write_bytes(wav_bytes(clip.samples()))
        engines = commands(args, model, file)
        texts = {engine: run(command)[1] for engine, command in engines.items()}
        rounds = [[run(command)[0] for command in engines.values()] for _ in range(ROUNDS)]
    seconds = dict(zip(engines, map(median, zip(*rounds, strict=True)), strict=True))
    rows = [
        [engine, f"{seconds[engine]:.2f}", percent(word_errors(clip.text, text).rate)]
        for engine, text in texts.items()
    ]
    print_table(f"{model}, {clip.seconds:.1f} s of audio", ["engine", "seconds", "WER"], rows)
    own = seconds.pop(HARKEN)
    lead = min(seconds.values()) / own
    limits.check(lead >= REQUIRED_LEAD, f"{lead:.2f}x the fastest peer, at least {REQUIRED_LEAD}x")


def main() -> None:
    parser = benchmark_parser(__doc__, cache=False)
    add_peers(parser)
    check_each_model(parser.parse_args(), measure)


if __name__ == "__main__":
    main()
