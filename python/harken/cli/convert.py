"""`harken convert`."""

import argparse
import sys
from pathlib import Path

from harken.cli.common import flags
from harken.cli.common.one_output import Destination, add_destination
from harken.errors import OptionError
from harken.results import Transcript, rename_speakers

SUMMARY = "write a saved transcript in another format, without a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s JSON_FILE [options]"
    parser.add_argument(
        "input",
        type=Path,
        metavar="JSON_FILE",
        help="from Harken or openai-whisper, or - for standard input",
    )
    parser.add_argument(
        "--rename",
        type=flags.value(_parse_renaming, "OLD=NEW", all),
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="rename a speaker, as in SPEAKER_00=Ada; may be repeated",
    )
    add_destination(parser, "txt")


def run(arguments: argparse.Namespace) -> bool:
    is_piped = str(arguments.input) == "-"
    result = Transcript.from_json(sys.stdin.buffer if is_piped else arguments.input)
    names = dict(arguments.rename)
    speakers = sorted(
        {s.speaker for s in result.segments if s.speaker} | {t.speaker for t in result.turns}
    )
    if unknown := [name for name in names if name not in speakers]:
        known = f"its speakers are {', '.join(speakers)}" if speakers else "it has no speakers"
        raise OptionError(f"the transcript has no speaker {unknown[0]}; {known}")
    name = "stdin" if is_piped else arguments.input.stem
    destination = Destination(
        arguments, arguments.input, "json", name, "txt", has_speakers=bool(result.turns)
    )
    return destination.deliver(rename_speakers(result, names))


def _parse_renaming(text: str) -> tuple[str, str]:
    old, new = (part.strip() for part in text.split("=", 1))
    return old, new
