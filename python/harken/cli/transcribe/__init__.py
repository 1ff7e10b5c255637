"""`harken transcribe`."""

import argparse
import json
import math
from pathlib import Path

import harken
from harken import writers
from harken._core import Use
from harken.cli.common import flags, output_flags
from harken.cli.common.console import emit, progress_bar, report
from harken.cli.common.inputs import Recording, find_recordings
from harken.cli.common.option_flags import add_options, given_options, option_files
from harken.cli.common.output_files import OutputFiles, add_overwrite
from harken.cli.transcribe.names import OutputFolder
from harken.cli.transcribe.outputs import Outputs
from harken.cli.transcribe.provenance import Provenance, Stamp, stamp_of
from harken.errors import HarkenError, OptionError
from harken.options.table import check_options
from harken.results import Transcript, all_warnings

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
    add_overwrite(add, ", and redo a folder's files")
    output_flags.add_layout(parser)
    flags.add_model(parser)
    add_options(parser, Use.FILES)


def run(arguments: argparse.Namespace) -> bool:
    """Transcribe every recording that can be, and return whether none failed."""
    job = _Job(arguments)
    recordings = job.pending()
    if recordings:
        job.transcribe(recordings)
    return not (job.failed or job.files.kept_any)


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
        if output_flags.needs_words(self._formats, self._layout):
            self._options["word_timestamps"] = True
        check_options(self._options)  # a bad value should show before a model is downloaded

        self._folder = None
        if arguments.output_dir is not None:
            self._folder = OutputFolder(arguments.output_dir)
        self._found = find_recordings(arguments.inputs, self._fail)
        inputs = [*(recording.file for recording in self._found), *option_files(arguments)]
        self.files = OutputFiles(inputs, arguments.overwrite, "raw")
        self._outputs: dict[Recording, Outputs] = {}
        self._stamps: dict[Recording, Stamp] = {}
        # Depends on the arguments, not on the files found, so that the output's layout is
        # predictable.
        self._prints_names = len(arguments.inputs) > 1 or Path(arguments.inputs[0]).is_dir()

    def pending(self) -> list[Recording]:
        """Write what needs no model, and return the recordings that do."""
        if self._folder is None:
            return self._found
        pending, done = [], 0
        for recording in self._found:
            try:
                self._stamps[recording] = stamp_of(recording.file)
                # A name is not taken before it is needed, since the recording may be unreadable.
                if not self._folder.has_outputs(recording):
                    pending.append(recording)
                    continue
                outputs = self._outputs[recording] = self._open_outputs(self._folder, recording)
                done += outputs.is_done
                with output_flags.reporting_warnings(recording):
                    outputs.write_from_json(self._layout, self._options)
                if outputs.due:
                    pending.append(recording)
                else:
                    outputs.note_recording()
            except (OSError, OptionError) as error:
                self._fail(f"{recording}: cannot write the transcript: {error}")
        if done:
            report(f"{done} of {len(self._found)} files are already done; --overwrite redoes them")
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
                    for warning in all_warnings(result):
                        report(f"warning: {_naming(recording, warning)}")
                    with output_flags.reporting_warnings(recording):
                        self._deliver(recording, result)

    def _fail(self, message: str) -> None:
        self.failed = True
        report(f"error: {message}")

    def _open_outputs(self, folder: OutputFolder, recording: Recording) -> Outputs:
        resumes = recording.from_folder and not self._arguments.overwrite
        is_new = not folder.knows(recording)
        provenance = Provenance(recording.file, self._stamps[recording], folder.claim(recording))
        outputs = Outputs(recording, provenance, self._formats, self.files, resumes=resumes)
        if is_new:
            outputs.report_found()
        return outputs

    def _total_seconds(self, recordings: list[Recording]) -> float | None:
        from harken.media import duration_of

        end = self._options.get("end", math.inf)  # progress counts the audio before --start too
        total = 0.0
        for recording in recordings:
            if recording.file is None:  # measuring a pipe would use it up
                return None
            total += min(duration_of(recording.file) or 0.0, end)
        return total

    def _deliver(self, recording: Recording, result: Transcript) -> None:
        if self._folder is None:
            emit(self._printed(recording, result))
            return
        try:
            outputs = self._outputs.get(recording) or self._open_outputs(self._folder, recording)
            outputs.write_from_model(result, self._layout, self._options)
            outputs.note_recording()
        except OSError as error:
            self._fail(f"{recording}: cannot write the transcript: {error}")

    def _printed(self, recording: Recording, result: Transcript) -> str:
        (format,) = self._formats
        if self._prints_names and format == "json":
            document = {"file": str(recording), **json.loads(writers.render(result, "json"))}
            return json.dumps(document, ensure_ascii=False) + "\n"
        text = writers.render(result, format, name=recording.relative.stem, **self._layout)
        return f"==> {recording} <==\n{text}" if self._prints_names and format != "rttm" else text


def _naming(recording: Recording, message: str) -> str:
    return message if message.startswith(f"{recording}: ") else f"{recording}: {message}"
