"""Block encoders, trained and untrained, beside the stock encoder and the silence cache."""

import numpy as np

import harken
from arguments import add_limit, benchmark_parser
from comparison import score
from latency import Shown, measure
from live import joined_words, play
from report import Limits, percent, print_table
from speech import Samples, load_set

WER_MARGIN = 0.01
TIMED_CLIPS = 10


def encoder_milliseconds(model: harken.Model, audio: list[Samples], **options: bool) -> str:
    with model.profile() as profile:
        for samples in audio:
            model.transcribe(samples, language="en", temperature=0, **options)
    return f"{1000 * profile.stages['encoder'].total / len(audio):.0f}"


def live_latency(model: harken.Model, samples: Samples, reference: list) -> str:
    timed = play(model, samples)
    shown = [Shown(t.shown, t.update.time, t.update.confirmed, t.update.hypothesis) for t in timed]
    found = measure(reference, shown)
    return f"{np.mean(found.hypothesis):.2f}, {np.mean(found.confirmed):.2f}"


def main() -> None:
    parser = benchmark_parser(__doc__, models=["tiny"], cache=False)
    parser.add_argument(
        "--pair", nargs=2, action="append", required=True, metavar=("UNTRAINED", "TRAINED")
    )
    parser.add_argument("--clips", type=int, default=200)
    parser.add_argument("--parts", nargs="+", choices=["words", "time"], default=["words", "time"])
    add_limit(parser)
    args, limits = parser.parse_args(), Limits()
    clips = load_set(args.speech, "short")[: args.clips]
    stock = harken.load(args.models[0], threads=args.threads)
    masked = {name: harken.load(name, threads=args.threads) for pair in args.pair for name in pair}

    if "words" in args.parts:
        whole = score(stock, clips, silence_cache=False)
        scores = {"stock": whole, "silence cache": score(stock, clips, whole)}
        scores |= {name: score(model, clips, whole) for name, model in masked.items()}
        rows = [
            [name, percent(s.errors.rate), percent(s.differences.rate)]
            for name, s in scores.items()
        ]
        print_table(f"{len(clips)} clips of short", ["encoder", "WER", "words differing"], rows)
        for untrained, trained in args.pair:
            excess = scores[trained].errors.rate - whole.errors.rate
            left = scores[trained].differences.rate / scores[untrained].differences.rate
            limits.check(
                excess <= WER_MARGIN, f"{trained}: WER {100 * excess:+.2f} points, at most +1"
            )
            limits.check(
                left <= 0.5, f"{left:.2f} of the untrained mask's differences, at most 0.5"
            )

    if "time" in args.parts:
        audio = [clip.samples() for clip in clips[:TIMED_CLIPS]]
        rows = [["stock", encoder_milliseconds(stock, audio, silence_cache=False), ""]]
        for name, model in {"silence cache": stock, **{n: masked[n] for _, n in args.pair}}.items():
            rows.append(
                [name, encoder_milliseconds(model, audio), live_latency(model, *joined_words(args))]
            )
        print_table("Time", ["encoder", "ms an utterance", "hypothesis and confirmed, s"], rows)
    limits.exit()


if __name__ == "__main__":
    main()
