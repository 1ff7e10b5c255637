"""WER on whole chapters beside faster-whisper's, and utterances that are lost or doubled."""

import argparse

from benchmarks.common.arguments import add_harken_options, add_limit, benchmark_parser
from benchmarks.common.defects import lost_and_doubled
from benchmarks.common.harken_run import HarkenRun
from benchmarks.common.report import Limits, check_each_model, error_cell, percent, print_table
from benchmarks.common.speech import Clip, load_set, utterances
from benchmarks.common.transcripts import Transcript, TranscriptFile
from benchmarks.engines.adapters import HARKEN, Setup
from benchmarks.prepare.peer_transcripts import ENGINES_BY_SET
from harken.evaluate.scoring import Errors, word_errors

WER_MARGIN = 0.003


def faulty_utterances(chapters: list[Clip], transcripts: list[Transcript]) -> list[list[str]]:
    """A row of fault, chapter, time and text for each utterance that is lost or doubled."""
    rows = []
    for chapter, transcript in zip(chapters, transcripts, strict=True):
        said = utterances(chapter)
        lost, doubled = lost_and_doubled([text for text, _, _ in said], transcript.text)
        for fault, indices in (("lost", lost), ("doubled", doubled)):
            for text, start, end in (said[index] for index in indices):
                rows.append([fault, chapter.name, f"{start:.1f}-{end:.1f}", text])
    return rows


def check(args: argparse.Namespace, model: str, limits: Limits) -> None:
    chapters = load_set(args.speech, "long")[: args.limit]
    names = [chapter.name for chapter in chapters]
    peers = {
        engine: TranscriptFile(args.cache, engine, model, "long").require(
            names, "benchmarks.prepare.peer_transcripts long"
        )
        for engine in ENGINES_BY_SET["long"]
    }
    harken = HarkenRun(Setup(HARKEN, model, args.threads), args.cache, dict(args.options))
    results = {HARKEN: harken.transcribe("long", chapters), **peers}

    rows, rates, faults = [], {}, {}
    for engine, transcripts in results.items():
        errors = [word_errors(c.text, t.text) for c, t in zip(chapters, transcripts, strict=True)]
        total = sum(errors, Errors())
        rates[engine] = total.rate
        faults[engine] = faulty_utterances(chapters, transcripts)
        by_chapter = ", ".join(percent(each.rate) for each in errors)
        counts = [sum(row[0] == fault for row in faults[engine]) for fault in ("lost", "doubled")]
        rows.append([engine, error_cell(total), by_chapter, *counts])
    print_table(f"{model}, long", ["engine", "WER", "by chapter", "lost", "doubled"], rows)
    if faults[HARKEN]:
        header = ["fault", "chapter", "seconds", "utterance"]
        print_table(f"{model}: Harken's faulty utterances", header, faults[HARKEN])

    excess = rates[HARKEN] - min(rates[engine] for engine in peers)
    limits.check(
        excess <= WER_MARGIN,
        f"WER {100 * excess:+.2f} points from the better mode, at most {100 * WER_MARGIN:+}",
    )
    limits.check(not faults[HARKEN], "no utterance is lost or doubled")


def main() -> None:
    parser = benchmark_parser(__doc__)
    add_limit(parser)
    add_harken_options(parser)
    args = parser.parse_args()

    check_each_model(args, check)


if __name__ == "__main__":
    main()
