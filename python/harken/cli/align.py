"""`harken align`."""

import argparse
from pathlib import Path

import harken
from harken._core import Use
from harken.cli.common import flags
from harken.cli.common.console import progress_bar, report
from harken.cli.common.inputs import find_recordings
from harken.cli.common.one_output import Destination, add_destination
from harken.cli.common.option_flags import add_options, given_options
from harken.cli.common.output_flags import has_limits
from harken.errors import AudioError, OptionError
from harken.options.table import check_options
from harken.results import all_warnings

SUMMARY = "time every word of a known text, or correct a subtitle file's times"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s AUDIO TEXT_FILE [options]"
    add = parser.add_argument
    add("audio", metavar="AUDIO", help="a file, or - for standard input")
    add("text", type=Path, metavar="TEXT_FILE", help="text, Markdown, Word, JSON or subtitles")
    flags.add_encoding(add)
    flags.add_track(add)
    add_destination(parser, "that of a subtitle file, or else srt")
    flags.add_model(parser)
    add_options(parser, Use.ALIGNING, title="aligning")


def run(arguments: argparse.Namespace) -> bool:
    from harken.media import duration_of
    from harken.readers.scripts import read_script
    from harken.readers.subtitle_files import SubtitleFile

    def refuse(message: str) -> None:
        raise AudioError(message)

    if Path(arguments.audio).is_dir():
        raise OptionError(f"{arguments.audio} is a folder, but align takes one recording")
    (recording,) = find_recordings([arguments.audio], refuse)
    script = read_script(arguments.text, arguments.encoding)
    check_options(options := given_options(arguments), Use.ALIGNING)
    name, default = recording.relative.stem, script.format or "srt"
    destination = Destination(
        arguments,
        arguments.text,
        script.format,
        name,
        default,
        has_speakers=script.has_speakers,
        audio=recording.file,
        title=script.title,
    )
    if not destination.is_wanted:
        return False

    model = harken.load(**flags.given_model(arguments))
    # Measuring a pipe would use it up.
    with progress_bar(lambda: duration_of(recording.file) if recording.file else None) as progress:
        result = model.align(
            recording.audio, script, track=arguments.track, progress=progress, **options
        )
    for warning in all_warnings(result):
        report(f"warning: {warning}")
    ready = {}
    if isinstance(script, SubtitleFile) and not has_limits(destination.layout):
        ready[script.format] = script.retimed(result)
    return destination.deliver(result, ready)
