"""Decides which of a recording's outputs are to be written, and writes them."""

from collections.abc import Mapping, Sequence
from typing import Any

from harken import writers
from harken.cli.common import output_flags
from harken.cli.common.console import report
from harken.cli.common.inputs import Recording
from harken.cli.common.output_files import Kind, OutputFiles, kind_of, was_written
from harken.cli.transcribe.provenance import Provenance
from harken.errors import OptionError
from harken.results import Transcript


class Outputs:
    """Those of one recording. If it `resumes`, an output that exists and is up to date is done."""

    def __init__(
        self,
        recording: Recording,
        provenance: Provenance,
        formats: Sequence[str],
        files: OutputFiles,
        *,
        resumes: bool,
    ) -> None:
        self._recording, self._formats = recording, formats
        self._provenance, self._files, self._resumes = provenance, files, resumes
        wanted = [format for format in formats if not (resumes and self._is_current(format))]
        self.is_done = not wanted
        if resumes and provenance.outdated.intersection(wanted):
            report(f"{recording} has changed since it was transcribed")
        self.due = [format for format in wanted if files.may_write(self._provenance.output(format))]

    def report_found(self) -> None:
        """Name the files that count as done, when the recording is met for the first time."""
        for format in filter(self._is_current, self._formats) if self._resumes else ():
            report(f"kept {self._provenance.output(format)}, which was there already")

    def write_from_json(self, layout: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        """Write what is due from the saved JSON, as far as that can be done."""
        path = self._provenance.output("json")
        if not (self.due and self._resumes and self._is_current("json")):
            return
        try:
            saved = Transcript.from_json(path)
        except OptionError as error:
            if was_written(path):
                raise
            report(f"warning: {error}, so it is kept, and {self._recording} is transcribed")
            return
        ignored = self._provenance.new_among(options)
        lacks_turns = "rttm" in self.due and not saved.turns
        lacks_words = output_flags.needs_words(self.due, layout) and any(
            segment.words is None for segment in saved.segments
        )
        is_raw = kind_of(path) == "raw"
        if is_raw and (ignored or lacks_turns or lacks_words):
            return  # the model gives these, and no correction is lost
        if formats := [format for format in self.due if not (format == "rttm" and lacks_turns)]:
            without = f", without applying {', '.join(ignored)}" if ignored else ""
            report(f"writing {', '.join(formats)} from {path}{without}")
            self._write(saved, layout, formats, "raw" if is_raw else "corrected")

    def write_from_model(
        self, result: Transcript, layout: Mapping[str, Any], options: Mapping[str, Any]
    ) -> None:
        if "json" in self.due:
            self._provenance.note_options(options)
        self._write(result, layout, list(self.due), "raw")

    def note_recording(self) -> None:
        self._provenance.save()

    def _write(
        self, result: Transcript, layout: Mapping[str, Any], formats: Sequence[str], kind: Kind
    ) -> None:
        for format in formats:
            path = self._provenance.output(format)
            content = writers.as_bytes(result, format, name=path.stem, **layout)
            if self._files.write(path, content, kind):
                self._provenance.outdated.discard(format)
            self.due.remove(format)

    def _is_current(self, format: str) -> bool:
        path = self._provenance.output(format)
        if format in self._provenance.outdated or not path.is_file() or self._files.is_input(path):
            return False
        return path.stat().st_size > 0 or was_written(path)
