"""Parakeet in fp32 against transformers' tokens, and in int8 against fp32's error rate."""

import argparse
from pathlib import Path

import harken
from benchmarks.accuracy.reference import PARITY_CLIPS, PARITY_SHARE
from benchmarks.common.arguments import add_limit, benchmark_parser
from benchmarks.common.report import Limits, check_each_model, error_cell, print_table
from benchmarks.common.speech import Clip, load_set
from benchmarks.engines.adapters import PARAKEET, SAMPLE_RATE
from harken._core import inspection
from harken.checkpoints import hub
from harken.evaluate.scoring import Errors, word_errors

TARGET_SIZE, SIZE_MARGIN = "420MB", 0.003
LANGUAGES = ("de", "es", "ru")
MARGIN = 0.004


def check_parity(args: argparse.Namespace, name: str, limits: Limits) -> None:
    import transformers

    checkpoint = hub.NAMES.get(name, name)
    reference = transformers.ParakeetForTDT.from_pretrained(checkpoint).eval()
    extractor = transformers.AutoProcessor.from_pretrained(checkpoint).feature_extractor
    clips, differing = load_set(args.speech, "short")[: args.limit or PARITY_CLIPS], []
    with harken.load(name, precision="fp32", threads=args.threads) as model:
        for clip in clips:
            samples = clip.samples()
            features = extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            written = reference.generate(**features, max_new_tokens=4000).sequences[0].tolist()
            expected = [token for token in written if token != reference.config.blank_token_id]
            if inspection.transducer_tokens(model.core, samples) != expected:
                differing.append(clip.name)
    same = len(clips) - len(differing)
    limits.check(
        same / len(clips) >= PARITY_SHARE,
        f"the same tokens on {same} of {len(clips)} clips {' '.join(differing)}",
    )


def errors_of(model: harken.Model, clips: list[Clip]) -> Errors:
    total = Errors()
    for clip, result in zip(clips, model.transcribe_many(c.samples() for c in clips), strict=True):
        if isinstance(result, harken.HarkenError):
            raise result
        total += word_errors(clip.text, result.text, clip.language)
    return total


def compare(
    args: argparse.Namespace, bundles: dict[str, Path], margin: float, limits: Limits
) -> None:
    """The second bundle against the first."""
    sets = {each: load_set(args.speech, each) for each in ("short", "long", "earnings")}
    others = load_set(args.speech, "languages")
    sets |= {code: [clip for clip in others if clip.language == code] for code in LANGUAGES}
    models = [harken.load(bundle, threads=args.threads) for bundle in bundles.values()]
    for title, clips in sets.items():
        clips = clips[: args.limit]
        exact, fast = (errors_of(model, clips) for model in models)
        cells = [map(error_cell, (exact, fast))]
        print_table(f"{len(clips)} clips of {title}: WER", list(bundles), cells)
        excess = fast.rate - exact.rate
        limits.check(excess <= margin, f"{100 * excess:+.2f} points, at most {100 * margin:+g}")


def check_precision(args: argparse.Namespace, name: str, limits: Limits) -> None:
    bundles = {each: harken.compile_model(name, precision=each) for each in ("fp32", "int8")}
    compare(args, bundles, MARGIN, limits)


def check_compression(args: argparse.Namespace, name: str, limits: Limits) -> None:
    small = harken.compile_model(name, target_size=TARGET_SIZE)
    compare(args, {"int8": harken.compile_model(name), TARGET_SIZE: small}, SIZE_MARGIN, limits)


def main() -> None:
    checks = {
        "parity": check_parity,
        "precision": check_precision,
        "compression": check_compression,
    }
    parser = benchmark_parser(__doc__, [PARAKEET], cache=False)
    parser.add_argument("check", choices=list(checks))
    add_limit(parser)
    args = parser.parse_args()

    check_each_model(args, checks[args.check])


if __name__ == "__main__":
    main()
