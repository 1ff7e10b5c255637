"""`harken transcribe`."""

import argparse
import json
import math
from contextlib import closing
from pathlib import Path

import harken
from harken import writers
from harken._core import Use
from harken.cli.common import flags, output_flags
from harken.cli.common.console import emit, progress_bar, report
from harken.cli.common.inputs import Recording, find_recordings
from harken.cli.common.option_flags import add_options, given_options
from harken.cli.transcribe.outputs import OutputFolder
from harken.errors import HarkenError
from harken.options.table import check_options
from harken.results import Transcript

SUMMARY = "transcribe audio or video files"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT [INPUT ...] [options]"
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a file, a folder, or - for standard input"
    )
    flags.add_track(parser.add_argument)
    add = parser.add_argument_group("output").add_argument
    output_flags.add_format(add, ["txt"], "txt")
    add("-o", "--output-dir", type=Path, metavar="DIR", help="write files here instead of printing")
    add("--overwrite", action="store_true", help="redo a folder's files that already have outputs")
    output_flags.add_layout(parser)
    flags.add_model(parser)
    add_options(parser, Use.FILES)


def run(arguments: argparse.Namespace) -> bool:
    """Transcribe every recording that can be, and return whether none failed."""
    job = _Job(arguments)
    recordings = job.pending()
    if recordings:
        job.transcribe(recordings)
    return not job.failed


class _Job:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.failed = False
        self._arguments = arguments
        self._options = given_options(arguments)
        has_speakers = bool(self._options.keys() & {"speakers", "known_speakers"})
        self._formats = output_flags.expand_formats(arguments.format, has_speakers)
        output_flags.check_printable(self._formats, arguments.output_dir)
        self._layout = output_flags.given_layout(arguments, self._formats)
        if "rttm" in self._formats:
            self._options.setdefault("speakers", True)
        if output_flags.has_limits(self._layout) or "ass" in self._formats:
            self._options["word_timestamps"] = True
        check_options(self._options)  # a bad value should show before a model is downloaded

        self._folder = None
        if arguments.output_dir is not None:
            self._folder = OutputFolder(arguments.output_dir, self._formats)
        # Depends on the arguments, not on the files found, so that the output's layout is
        # predictable.
        self._prints_names = len(arguments.inputs) > 1 or Path(arguments.inputs[0]).is_dir()

    def pending(self) -> list[Recording]:
        found = find_recordings(self._arguments.inputs, self._fail)
        pending = [recording for recording in found if not self._is_done(recording)]
        if skipped := len(found) - len(pending):
            report(f"{skipped} of {len(found)} files are already done; --overwrite redoes them")
        return pending

    def transcribe(self, recordings: list[Recording]) -> None:
        arguments = self._arguments
        model = harken.load(**flags.given_model(arguments))
        with progress_bar(lambda: self._total_seconds(recordings)) as progress:
            results = model.transcribe_many(
                [recording.audio for recording in recordings],
                track=arguments.track,
                progress=progress,
                **self._options,
            )
            for recording, result in zip(recordings, results, strict=True):
                if isinstance(result, HarkenError):
                    self._fail(_naming(recording, str(result)))
                else:
                    _report_losses(recording, result)
                    with output_flags.reporting_warnings(recording):
                        self._deliver(recording, result)

    def _fail(self, message: str) -> None:
        self.failed = True
        report(f"error: {message}")

    def _is_done(self, recording: Recording) -> bool:
        if self._folder is None or self._arguments.overwrite or not recording.from_folder:
            return False
        try:
            return self._folder.has(recording)
        except OSError:  # writing will meet the same error, and report it for this file alone
            return False

    def _total_seconds(self, recordings: list[Recording]) -> float | None:
        from harken.media import AudioReader

        end = self._options.get("end", math.inf)  # progress counts the audio before --start too
        total = 0.0
        for recording in recordings:
            if recording.file is None:  # measuring a pipe would use it up
                return None
            with closing(AudioReader(recording.file)) as reader:
                total += min(reader.duration or 0.0, end)
        return total

    def _deliver(self, recording: Recording, result: Transcript) -> None:
        if self._folder is None:
            emit(self._printed(recording, result))
            return
        try:
            for path in self._folder.claim(recording):
                writers.write(result, path, **self._layout)
        except OSError as error:
            self._fail(f"{recording}: cannot write the transcript: {error}")

    def _printed(self, recording: Recording, result: Transcript) -> str:
        (format,) = self._formats
        if self._prints_names and format == "json":
            document = {"file": str(recording), **writers.as_json(result)}
            return json.dumps(document, ensure_ascii=False) + "\n"
        text = writers.render(result, format, name=recording.relative.stem, **self._layout)
        return f"==> {recording} <==\n{text}" if self._prints_names and format != "rttm" else text


def _naming(recording: Recording, message: str) -> str:
    return message if message.startswith(f"{recording}: ") else f"{recording}: {message}"


def _report_losses(recording: Recording, result: Transcript) -> None:
    for warning in result.warnings:
        report(f"warning: {_naming(recording, warning)}")
    for dropped in result.dropped:
        report(f"warning: {recording}: {dropped}")
