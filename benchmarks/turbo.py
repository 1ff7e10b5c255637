"""large-v3-turbo's shape with random weights, beside CTranslate2: one window and 100 tokens.

Each engine runs the network alone, in int8, in a process of its own. Its model is made once, in
the cache folder.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from engines import SAMPLE_RATE, peak_megabytes

TOKENS = 100
SECONDS = (30, 5)
ROUNDS = 2
MAX_MEGABYTES = 2000


def run_harken(folder: Path, threads: int) -> dict[int, float]:
    from harken import _core, runtime

    model = runtime.open_bundle(folder, threads)
    _core.inspection.step_seconds(model, [1])
    times = {}
    for seconds in SECONDS:
        began = time.perf_counter()
        _core.inspection.logits(model, np.zeros(seconds * SAMPLE_RATE, np.float32), [0] * 4, True)
        encoding = time.perf_counter() - began
        times[seconds] = encoding + sum(_core.inspection.step_seconds(model, [1] * TOKENS))
    return times


def run_ctranslate2(folder: Path, threads: int) -> dict[int, float]:
    sys.modules.update(torch=None, transformers=None)
    import ctranslate2

    model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=threads)
    features = ctranslate2.StorageView.from_array(np.zeros((1, 128, 3000), np.float32))
    prompt, end = [50258, 50259, 50359, 50363], 50257
    began = time.perf_counter()
    # It writes at most half of max_length.
    (result,) = model.generate(
        features, [prompt], beam_size=1, max_length=2 * TOKENS, suppress_tokens=[end]
    )
    assert len(result.sequences_ids[0]) == TOKENS, len(result.sequences_ids[0])
    return dict.fromkeys(SECONDS, time.perf_counter() - began)  # it pads all audio to 30 s


def make_ctranslate2(folder: Path) -> None:
    import transformers
    from ctranslate2.converters import TransformersConverter

    class RandomTurbo(TransformersConverter):
        def load_model(self, model_class, name, **_):
            shape = {
                "d_model": 1280,
                "num_mel_bins": 128,
                "encoder_layers": 32,
                "decoder_layers": 4,
            }
            for part in ("encoder", "decoder"):
                shape |= {f"{part}_attention_heads": 20, f"{part}_ffn_dim": 5120}
            return model_class(transformers.WhisperConfig.from_pretrained(name, **shape))

    RandomTurbo("openai/whisper-tiny").convert(str(folder), quantization="int8")


def main() -> None:
    from arguments import add_peers, benchmark_parser
    from report import Limits, print_table
    from shapes import write_shaped_bundle

    parser = benchmark_parser(__doc__)
    add_peers(parser)
    parser.add_argument("--prepare", action="store_true", help="only make the models")
    args = parser.parse_args()
    ours, theirs = args.cache / "turbo-harken", args.cache / "turbo-ctranslate2"
    if not ours.exists():
        write_shaped_bundle("turbo", ours, whole=True)
    if not theirs.exists():
        subprocess.run([args.peer_python, __file__, "make", theirs], check=True)
    if args.prepare:
        return

    engines = {"harken": (sys.executable, ours), "ctranslate2": (args.peer_python, theirs)}
    runs = {engine: [] for engine in engines}
    for _ in range(ROUNDS):
        for engine, (python, folder) in engines.items():
            output = subprocess.check_output([python, __file__, engine, folder, str(args.threads)])
            runs[engine].append(json.loads(output))
    best = {engine: np.min(figures, axis=0) for engine, figures in runs.items()}
    rows = [
        [engine, *(f"{s:.2f}" for s in row[:-1]), f"{row[-1]:.0f}"] for engine, row in best.items()
    ]
    print_table(
        "turbo's shape", ["engine", *(f"seconds for {s} s" for s in SECONDS), "peak MB"], rows
    )
    limits = Limits()
    limits.check(best["harken"][-1] < MAX_MEGABYTES, f"under {MAX_MEGABYTES} MB")
    limits.exit()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make", folder]:
            make_ctranslate2(Path(folder))
        case ["harken" | "ctranslate2" as engine, folder, threads]:
            run = run_harken if engine == "harken" else run_ctranslate2
            print([*run(Path(folder), int(threads)).values(), peak_megabytes(os.getpid())])
        case _:
            main()
