"""The flags that choose and shape the outputs of transcribe, align and convert."""

import argparse
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harken import writers
from harken._core import Use
from harken.cli.common import flags
from harken.cli.common.console import report
from harken.cli.common.option_flags import add_options
from harken.errors import OptionError
from harken.options.table import check_options, options_for

_DOCUMENT_OPTIONS = ("title", "paragraph_times")


def add_format(
    add: Callable[..., argparse.Action], default: list[str] | None, summary: str
) -> None:
    names = ", ".join(writers.FORMATS)
    add(
        "-f",
        "--format",
        type=flags.value(_parse_formats, f"{names} or all"),
        default=default,
        help=f"{names}; with --output-dir, also a list such as srt,json, or all; "
        f"default: {summary}",
    )


def add_layout(parser: argparse.ArgumentParser) -> None:
    add_options(parser, Use.SUBTITLES, title="subtitles")
    add = parser.add_argument_group("documents").add_argument
    add("--title", help="default: the file's name")
    add("--paragraph-times", action="store_const", const=True, help="show when each one starts")


def expand_formats(formats: list[str], has_speakers: bool) -> list[str]:
    if formats != ["all"]:
        return formats
    return [*writers.WHISPER_FORMATS, *(["rttm"] if has_speakers else [])]


def check_printable(formats: Sequence[str], folder: Path | None) -> None:
    if folder is None and len(formats) > 1:
        raise OptionError("several formats need --output-dir")
    if folder is None and "docx" in formats:
        raise OptionError("docx is not text, so it needs --output-dir")


def given_layout(arguments: argparse.Namespace, formats: Sequence[str]) -> dict[str, Any]:
    """Keywords for the writers, checked before any work is done."""
    limits, document = (
        {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
        for names in (options_for(Use.SUBTITLES), _DOCUMENT_OPTIONS)
    )
    if limits.keys() - {"speaker_labels"} and not set(formats) & set(writers.SUBTITLE_FORMATS):
        raise OptionError("the limits on subtitles need --format ass, srt or vtt")
    if document and not set(formats) & set(writers.DOCUMENT_FORMATS):
        raise OptionError("--title and --paragraph-times need --format md or docx")
    check_options(limits, Use.SUBTITLES)
    if "docx" in formats:
        writers.documents.require_docx()
    is_dictated = getattr(arguments, "dictation", None) or getattr(
        arguments, "dictation_commands", None
    )
    return limits | document | ({"running_text": True} if is_dictated else {})


def has_limits(layout: Mapping[str, Any]) -> bool:
    return bool(layout.keys() & options_for(Use.SUBTITLES))


def needs_words(formats: Sequence[str], layout: Mapping[str, Any]) -> bool:
    has_subtitles = any(format in writers.SUBTITLE_FORMATS for format in formats)
    return "ass" in formats or (has_subtitles and has_limits(layout))


@contextmanager
def reporting_warnings(subject: object) -> Iterator[None]:
    """Shows each of the writers' warnings once, however many formats gave it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        report(f"warning: {subject}: {message}")


def _parse_formats(text: str) -> list[str]:
    formats = list(dict.fromkeys(text.split(",")))
    if formats != ["all"] and not set(formats) <= set(writers.FORMATS):
        raise ValueError(text)
    return formats
