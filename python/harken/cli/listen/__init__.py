"""`harken listen`."""

import argparse
import os
import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import harken
from harken import writers
from harken._core import Use
from harken.cli.common import flags
from harken.cli.common.console import emit
from harken.cli.common.option_flags import add_options, given_options, option_files
from harken.cli.common.output_files import OutputFiles, add_overwrite, note_as_written
from harken.errors import OptionError
from harken.options.table import check_options

if TYPE_CHECKING:
    from harken.cli.listen.sources import Source

SUMMARY = "transcribe a microphone or a pipe, live"

_SAMPLE_TYPES = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "u8": "u1"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [INPUT] [options]"
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "input",
        nargs="?",
        metavar="INPUT",
        help="- for raw PCM or WAV on standard input, or a file to replay in real time; "
        "default: the microphone",
    )
    add("--microphone", metavar="WHICH", help="a number or part of a name; default: the system's")
    add("--list-microphones", action="store_true", help="show the numbers and names, and exit")
    flags.add_track(parser.add_argument)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=f"save the transcript as it grows, with an extension of {', '.join(writers.FORMATS)}",
    )
    parser.add_argument(
        "--trace",
        type=Path,
        metavar="FILE",
        help="write a Chrome trace at the end, which Perfetto opens",
    )
    add_overwrite(parser.add_argument)

    add = parser.add_argument_group("raw PCM on standard input").add_argument
    add("--sample-rate", type=flags.COUNT, metavar="HZ", help="default: 16000")
    add("--channels", type=flags.COUNT, metavar="N", help="default: 1")
    add("--sample-format", choices=_SAMPLE_TYPES, help="default: s16le")

    flags.add_model(parser)
    add_options(parser, Use.STREAMS)


def run(arguments: argparse.Namespace) -> bool:
    if arguments.list_microphones:
        from harken.cli.listen.microphone import list_microphones

        emit(list_microphones())
        return True

    from harken.cli.listen.display import open_display
    from harken.cli.listen.listener import Listener
    from harken.cli.listen.saving import LiveOutput

    # Check everything before a model is downloaded, or anybody speaks.
    options = given_options(arguments)
    is_dictated = bool(options.get("dictation", options.get("dictation_commands")))
    output = None
    replayed = None if arguments.input in (None, "-") else Path(arguments.input)
    inputs = [replayed, *option_files(arguments)]
    reports = OutputFiles(inputs, arguments.overwrite, "report")
    if arguments.trace:
        reports.check([arguments.trace, arguments.output])
    if arguments.output is not None:
        files = OutputFiles(inputs, arguments.overwrite, "session")
        output = partial(
            LiveOutput, arguments.output, files, arguments.overwrite, is_dictated=is_dictated
        )
        _check_destination(arguments.output)
        if arguments.output.suffix.lower() == ".rttm":
            options.setdefault("speakers", True)
    check_options(options, Use.STREAMS)
    source = _open_source(arguments)

    model = harken.load(**flags.given_model(arguments))
    with (
        model.stream(sample_rate=source.rate, channels=source.channels, **options) as stream,
        model.profile() if arguments.trace else nullcontext() as profile,
    ):
        Listener(source, stream, open_display(is_dictated), output).run()
    if profile:
        profile.write_trace(trace := reports.place_for(arguments.trace))
        note_as_written(trace, "report")
    return True


def _open_source(arguments: argparse.Namespace) -> "Source":
    from harken.cli.listen.microphone import Microphone
    from harken.cli.listen.piped_audio import PipedAudio
    from harken.cli.listen.sources import ReplayedFile
    from harken.media import TrackChoice

    if arguments.track is not None and arguments.input in (None, "-"):
        raise OptionError("--track is for a file")
    layout = arguments.sample_rate, arguments.channels, _SAMPLE_TYPES.get(arguments.sample_format)
    if arguments.input == "-":
        return PipedAudio(*layout)
    if any(layout):
        raise OptionError("--sample-rate, --channels and --sample-format are for the input - only")
    if arguments.input is None:
        return Microphone(arguments.microphone)
    choice = TrackChoice(arguments.track, getattr(arguments, "language", None))
    return ReplayedFile(arguments.input, choice)


def _check_destination(path: Path) -> None:
    if writers.format_of(path) not in writers.FORMATS:
        raise OptionError(f"--output needs one of the extensions {', '.join(writers.FORMATS)}")
    if writers.format_of(path) == "docx":
        writers.documents.require_docx()
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
        is_in_the_way = path.exists() and not (path.is_file() and os.access(path, os.W_OK))
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    if is_in_the_way:
        raise OSError(f"cannot write {path}: it is not a writable file")
