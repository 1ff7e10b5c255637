"""The flags that choose and shape the outputs of transcribe, align and convert."""

import argparse
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from harken import writers
from harken.cli.common import flags
from harken.cli.common.console import report
from harken.errors import OptionError
from harken.results import ReadingOptions, Transcript

_SUBTITLE_OPTIONS = (
    "max_line_width",
    "max_line_count",
    "max_duration",
    *ReadingOptions.__annotations__,
)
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
    add = parser.add_argument_group("subtitles").add_argument
    add("--subtitle-style", choices=["broadcast"], help="the usual limits for the language")
    add("--max-line-width", type=flags.COUNT, metavar="N", help="columns in a subtitle's line")
    add("--max-line-count", type=flags.COUNT, metavar="N", help="lines in a subtitle")
    add("--max-duration", type=flags.DURATION, metavar="SECONDS", help="time a subtitle may show")
    add("--min-duration", type=float, metavar="SECONDS", help="time a subtitle must show")
    add("--max-reading-speed", type=float, metavar="N", help="characters a second")
    add("--min-gap", type=float, metavar="SECONDS", help="time between two subtitles")
    add("--speaker-labels", choices=["names", "dashes", "none"], help="at a change of speaker")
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
        {name: value for name in names if (value := getattr(arguments, name)) is not None}
        for names in (_SUBTITLE_OPTIONS, _DOCUMENT_OPTIONS)
    )
    if limits.keys() - {"speaker_labels"} and not set(formats) & set(writers.SUBTITLE_FORMATS):
        raise OptionError("the limits on subtitles need --format ass, srt or vtt")
    if document and not set(formats) & set(writers.DOCUMENT_FORMATS):
        raise OptionError("--title and --paragraph-times need --format md or docx")
    writers.subtitles.check(**limits)
    if "docx" in formats:
        writers.documents.require_docx()
    return limits | document


def has_limits(layout: Mapping[str, Any]) -> bool:
    return bool(layout.keys() & _SUBTITLE_OPTIONS)


def needs_words(formats: Sequence[str], layout: Mapping[str, Any]) -> bool:
    has_subtitles = any(format in writers.SUBTITLE_FORMATS for format in formats)
    return "ass" in formats or (has_subtitles and has_limits(layout))


def with_words(result: Transcript, format: str) -> Transcript:
    """It is too late to ask for word times, and an empty list has them spread over the segment."""
    if format not in writers.SUBTITLE_FORMATS:
        return result
    return replace(result, segments=tuple(replace(s, words=s.words or ()) for s in result.segments))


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
