"""`harken convert`."""

import argparse
import copy
import sys
from pathlib import Path

from harken.cli.common import flags
from harken.cli.common.console import report
from harken.cli.common.one_output import Destination, add_destination, is_file_name
from harken.errors import OptionError
from harken.results import MOST_JSON_BYTES, Transcript, rename_speakers
from harken.text_files import decode, read_limited

SUMMARY = "write a transcript, a document or subtitles in another format, without a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument(
        "input",
        type=Path,
        metavar="FILE",
        help="JSON, subtitles, text, Markdown or Word; a folder of JSON; or - for piped JSON",
    )
    flags.add_encoding(parser.add_argument)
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
    if not arguments.input.is_dir():
        return _convert(arguments, is_alone=True)
    folder = arguments.input
    files = sorted(
        file.relative_to(folder)
        for file in folder.rglob("*")
        if file.suffix.lower() == ".json" and file.is_file()
    )
    files = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    if not files:
        raise OptionError(f"{folder} holds no transcripts saved as JSON")
    if arguments.output == "-" or is_file_name(arguments.output or ""):
        raise OptionError("a folder's transcripts need a folder as --output")
    is_whole = True
    for file in files:
        own = copy.copy(arguments)
        own.input, own.output = folder / file, f"{Path(arguments.output or folder, file.parent)}/"
        try:
            is_whole &= _convert(own, is_alone=False)
        except (OptionError, OSError) as error:
            report(f"error: {own.input}: {str(error).removeprefix(f'{own.input} ')}")
            is_whole = False
    return is_whole


def _convert(arguments: argparse.Namespace, *, is_alone: bool) -> bool:
    from harken.readers.documents import Document
    from harken.readers.scripts import Script, read_script

    is_piped = str(arguments.input) == "-"
    script: Script
    if is_piped:
        data = read_limited(sys.stdin.buffer, "the JSON", MOST_JSON_BYTES)
        script = Document.of(Transcript.from_json(decode(data, "the JSON", arguments.encoding)))
    else:
        script = read_script(arguments.input, arguments.encoding)
    result, names = script.transcript(), dict(arguments.rename)
    if arguments.paragraph_times and not script.has_times and not result.duration:
        raise OptionError(f"{arguments.input} has no times for --paragraph-times")
    speakers = sorted(
        {s.speaker for s in result.segments if s.speaker} | {t.speaker for t in result.turns}
    )
    if is_alone and (unknown := [name for name in names if name not in speakers]):
        known = f"its speakers are {', '.join(speakers)}" if speakers else "it has no speakers"
        raise OptionError(f"the transcript has no speaker {unknown[0]}; {known}")
    destination = Destination(
        arguments,
        arguments.input,
        "json",
        "stdin" if is_piped else arguments.input.stem,
        "txt",
        has_speakers=bool(result.turns),
        title=script.title,
        has_times=script.has_times,
    )
    return destination.deliver(rename_speakers(result, names))


def _parse_renaming(text: str) -> tuple[str, str]:
    old, new = (part.strip() for part in text.split("=", 1))
    return old, new
