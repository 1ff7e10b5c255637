"""Delivers the one transcript of align or convert."""

import argparse
import os
import re
from collections.abc import Mapping
from pathlib import Path

from harken import writers
from harken.cli.common import output_flags
from harken.cli.common.console import emit
from harken.cli.common.output_files import OutputFiles, add_overwrite, forget
from harken.errors import OptionError
from harken.results import Transcript


def add_destination(parser: argparse.ArgumentParser, default_format: str) -> None:
    add = parser.add_argument_group("output").add_argument
    output_flags.add_format(add, None, f"that of the output file, or else {default_format}")
    add(
        "-o",
        "--output",
        "--output-dir",
        metavar="PATH",
        help="write this file, such as talk.docx, or into this folder, instead of printing",
    )
    add_overwrite(add)
    output_flags.add_layout(parser)


class Destination:
    """Standard output, a file, or a folder with a file NAME.FORMAT for each format."""

    def __init__(
        self,
        arguments: argparse.Namespace,
        source: Path,
        source_format: str | None,
        name: str,
        default_format: str,
        *,
        has_speakers: bool = False,
        audio: Path | None = None,
        title: str | None = None,
        has_times: bool = True,
    ) -> None:
        output = None if arguments.output in (None, "-") else Path(arguments.output)
        self._name = name
        self._paths: dict[str, Path | None]
        if output and is_file_name(arguments.output):
            if writers.format_of(output) not in writers.FORMATS:
                raise OptionError(
                    f"cannot write {output}: the formats are {', '.join(writers.FORMATS)}; "
                    "if it is a folder, end it with a slash"
                )
            if arguments.format not in (None, [writers.format_of(output)]):
                raise OptionError(f"--format does not agree with the extension of {output}")
            self._paths = {writers.format_of(output): output}
        else:
            formats = output_flags.expand_formats(
                arguments.format or [default_format], has_speakers
            )
            if arguments.format == ["all"] and not has_times:
                formats = ["txt"]
            output_flags.check_printable(formats, output)
            self._paths = {format: output and output / f"{name}.{format}" for format in formats}
        if not has_times and self._paths.keys() - {"txt", *writers.DOCUMENT_FORMATS}:
            raise OptionError(f"{source} has no times; `harken align` finds them in the recording")
        if "rttm" in self._paths and not has_speakers:
            raise OptionError("rttm needs a transcript with speakers' turns")
        self.layout = output_flags.given_layout(arguments, list(self._paths))
        if title:
            self.layout.setdefault("title", title)
        # A transcript or a subtitle file may be rewritten in place, but no other input.
        own = self._paths.get(source_format or "")
        self._rewritten = own if own and own.resolve() == source.resolve() else None
        if self._rewritten and not arguments.overwrite:
            raise OptionError(f"{own} is the input; --overwrite lets it be replaced")
        inputs = audio, None if self._rewritten else source
        self._files = OutputFiles(inputs, arguments.overwrite, "corrected")
        for format, path in list(self._paths.items()):
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                if not self._files.may_write(path):
                    del self._paths[format]

    @property
    def is_wanted(self) -> bool:
        return bool(self._paths)

    def deliver(self, result: Transcript, ready: Mapping[str, str] | None = None) -> bool:
        """Return whether no file was kept. `ready` has the text of formats not to be rendered."""
        with output_flags.reporting_warnings(self._name):
            for format, path in self._paths.items():
                if ready and format in ready:
                    content = ready[format].encode()
                else:
                    content = writers.as_bytes(result, format, name=self._name, **self.layout)
                if path is None:
                    emit(content.decode())
                    continue
                self._files.write(path, content)
                if path == self._rewritten:
                    forget(path)  # it holds the only copy of the user's work
        return not self._files.kept_any


def is_file_name(output: str) -> bool:
    extension = os.path.splitext(output)[1]
    return bool(re.fullmatch(r"\.[A-Za-z][A-Za-z\d]{1,4}", extension)) and not os.path.isdir(output)
