"""Decides which of a recording's outputs are to be written, and writes them."""

from collections.abc import Mapping, Sequence
from typing import Any

from harken import writers
from harken.cli.common import output_flags
from harken.cli.common.console import report
from harken.cli.common.inputs import Recording
from harken.cli.common.output_files import OutputFiles, is_as_written, was_written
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
        if resumes:
            self._report_replacement(wanted)
        self.due = [format for format in wanted if files.may_write(self._provenance.output(format))]

    def saved_transcript(self, layout: Mapping[str, Any]) -> Transcript | None:
        """The saved JSON, with any corrections, if what is due should be made from it."""
        path = self._provenance.output("json")
        if not (self._resumes and self._is_current("json")):
            return None
        try:
            saved = Transcript.from_json(path)
        except OptionError as error:
            if "json" in self._formats or was_written(path):
                raise
            report(f"warning: {error}, so {self._recording} is transcribed")
            return None
        lacks_turns = "rttm" in self.due and not saved.turns
        lacks_words = output_flags.needs_words(self.due, layout) and any(
            segment.words is None for segment in saved.segments
        )
        # The model gives what is lacking, but would lose corrections.
        if (lacks_turns or lacks_words) and is_as_written(path):
            return None
        if lacks_turns:
            self.write(saved, layout, [format for format in self.due if format != "rttm"])
            return None
        return saved

    def write(
        self, result: Transcript, layout: Mapping[str, Any], formats: Sequence[str] | None = None
    ) -> None:
        for format in list(self.due if formats is None else formats):
            path, shown = self._provenance.output(format), output_flags.with_words(result, format)
            if self._files.write(path, writers.as_bytes(shown, format, name=path.stem, **layout)):
                self._provenance.outdated.discard(format)
            self.due.remove(format)

    def note_recording(self) -> None:
        self._provenance.save()

    def _is_current(self, format: str) -> bool:
        path = self._provenance.output(format)
        is_outdated = format in self._provenance.outdated
        return path.is_file() and not is_outdated and not self._files.is_input(path)

    def _report_replacement(self, wanted: Sequence[str]) -> None:
        if self._provenance.outdated.intersection(wanted):
            report(f"{self._recording} has changed since it was transcribed")
        elif not self._provenance.is_known and (file := self._recording.file):
            for path in map(self._provenance.output, filter(self._is_current, self._formats)):
                if path.stat().st_mtime < file.stat().st_mtime:
                    report(f"warning: kept {path}, though it is older than {self._recording}")
