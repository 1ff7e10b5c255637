"""Words invented for noise, music and silence, in each forced language, beside the peers'.

A Japanese character counts as a word. A bracketed remark, such as [Music], counts as text but not
as words. A peer is shown for the sizes that benchmarks.prepare.peer_transcripts has cached in full.
"""

import argparse

from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.harken_run import HarkenRun
from benchmarks.common.report import Limits, check_each_model, print_table
from benchmarks.common.speech import FORCED_LANGUAGES, Clip, load_set
from benchmarks.common.transcripts import Transcript, cached_transcripts
from benchmarks.engines.adapters import HARKEN, PARAKEET, PEERS, Setup
from harken.evaluate.scoring import words


def invented(clips: list[Clip], transcripts: list[Transcript], language: str) -> str:
    texts = [t.text for c, t in zip(clips, transcripts, strict=True) if c.language == language]
    count = sum(len(words(text, language)) for text in texts)
    return f"{count} ({sum(bool(text.strip()) for text in texts)} of {len(texts)})"


def check(args: argparse.Namespace, model: str, limits: Limits) -> None:
    # Parakeet lacks Japanese.
    languages = FORCED_LANGUAGES[:1] if model == PARAKEET else FORCED_LANGUAGES
    clips = [c for c in load_set(args.speech, "nonspeech")[: args.limit] if c.language in languages]
    harken = HarkenRun(Setup(HARKEN, model, args.threads), args.cache, dict(args.options))
    results = {HARKEN: harken.transcribe("nonspeech", clips)}
    results |= cached_transcripts(args.cache, PEERS, model, "nonspeech", [c.name for c in clips])

    rows = [
        [engine, *(invented(clips, transcripts, language) for language in languages)]
        for engine, transcripts in results.items()
    ]
    title = f"{model}, nonspeech and silence: words (clips with any text)"
    print_table(title, ["engine", *languages], rows)
    texts = [
        (c.name, t.text) for c, t in zip(clips, results[HARKEN], strict=True) if t.text.strip()
    ]
    if texts:
        print_table(f"{model}: Harken's invented text", ["clip", "text"], texts)
    limits.check(not texts, "no text at all")


def main() -> None:
    parser = benchmark_parser(__doc__)
    add_limit(parser)
    add_harken_options(parser)
    args = parser.parse_args()

    check_each_model(args, check)


if __name__ == "__main__":
    main()
