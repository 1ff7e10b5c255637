"""Distilled decoders against their teacher: WER alone, and tokens a step as a draft model."""

import json
from collections import Counter
from pathlib import Path

import harken
from benchmarks.common.arguments import benchmark_parser
from benchmarks.common.report import Limits, error_cell, print_table
from benchmarks.common.speech import Clip, Samples, load_set
from harken import _core
from harken.evaluate.scoring import Errors, word_errors
from harken.native import runtime

MIN_TOKENS_A_STEP = 2


def errors_alone(model: harken.Model, clips: list[Clip], audio: list[Samples]) -> Errors:
    """Greedy, without fallback, so that a weak decoder is not helped by luck."""
    errors = Errors()
    results = model.transcribe_many(audio, language="en", temperature=0, drafter=None)
    for clip, result in zip(clips, results, strict=True):
        if isinstance(result, harken.HarkenError):
            raise result
        errors += word_errors(clip.text, result.text)
    return errors


def drafting(teacher: _core.Model, student: Path, audio: list[Samples]) -> Counter[str]:
    """Reset the drafter's record for each clip, or one that saves no time would be skipped."""
    choices = [json.dumps({"language": "en", "drafter": each}) for each in (None, str(student))]
    tally: Counter[str] = Counter()
    for samples in audio:
        (expected, _), (tokens, counters) = _core.inspection.decode_each(teacher, samples, choices)
        tally.update(counters, differing=tokens != expected)
    return tally


def main() -> None:
    parser = benchmark_parser(__doc__, models=["tiny"], cache=False)
    parser.add_argument("students", nargs="+", help="checkpoints; the limits hold for the last")
    parser.add_argument("--clips", type=int, default=100)
    args, limits = parser.parse_args(), Limits()
    if len(args.models) > 1:
        parser.error("give one teacher")
    clips = load_set(args.speech, "short")[: args.clips]
    audio = [clip.samples() for clip in clips]
    teacher = runtime.open_bundle(harken.compile_model(args.models[0]), args.threads)

    rows = [[args.models[0], error_cell(errors_alone(harken.Model(teacher), clips, audio)), "", ""]]
    for name in args.students:
        bundle = harken.compile_model(name)
        errors = errors_alone(harken.load(bundle, threads=args.threads), clips, audio)
        tally = drafting(teacher, bundle, audio)
        tokens = tally["tokens"] / tally["steps"]
        accepted = f"{tally['accepted_tokens']} of {tally['drafted_tokens']}"
        rows.append([Path(name).name, error_cell(errors), f"{tokens:.2f}", accepted])
    header = ["model", "WER", "tokens a step", "drafts accepted"]
    print_table(f"{len(clips)} clips of short", header, rows)
    limits.check(not tally["differing"], "drafting left every token as it was")
    shared = tally["shared_encodings"]
    limits.check(shared == len(clips), f"the encoder pass was shared for {shared} clips")
    limits.check(tokens >= MIN_TOKENS_A_STEP, f"{tokens:.2f} tokens a step, at least 2")
    limits.exit()


if __name__ == "__main__":
    main()
