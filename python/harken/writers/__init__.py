"""Transcripts as text, subtitles and documents. docs/cli.md lists the formats."""

import os
from pathlib import Path
from typing import Any, Unpack

from harken import _core
from harken._core import Use
from harken.errors import OptionError
from harken.files import replacing
from harken.options.table import check_options
from harken.results import SubtitleOptions, Transcript, cut_subtitles
from harken.writers import ass, lines
from harken.writers import documents as documents

WHISPER_FORMATS = ("txt", "srt", "vtt", "tsv", "json")
SUBTITLE_FORMATS = ("srt", "vtt", "ass")
DOCUMENT_FORMATS = ("md", "docx")
FORMATS = (*WHISPER_FORMATS, "rttm", "ass", *DOCUMENT_FORMATS)


def render(
    result: Transcript,
    format: str,
    *,
    name: str = "audio",
    title: str | None = None,
    paragraph_times: bool = False,
    running_text: bool = False,
    **limits: Unpack[SubtitleOptions],
) -> str:
    """The transcript in one of `FORMATS`, except docx, which is not text.

    `name` identifies the recording in rttm, and is a document's title unless that is given. The
    limits shape subtitles. With `running_text`, txt has only the text's own line breaks.
    """
    check_options(limits, Use.SUBTITLES)
    labels = limits.get("speaker_labels")
    match format:
        case "srt" | "vtt":
            return cut_subtitles(result, limits).write(format)
        case "ass":
            return ass.karaoke(result, title or name, limits)
        case "md":
            return documents.markdown(result, title or name, paragraph_times, labels)
        case "json":
            return _core.write_json(result, False)
        case "txt" if running_text and not result.turns:
            return "".join(segment.text for segment in result.segments) + "\n"
        case "txt":
            rows = lines.txt(result, labels)
        case "tsv":
            rows = lines.tsv(result, labels)
        case "rttm":
            rows = lines.rttm(result, name)
        case "docx":
            raise OptionError("docx is not text, so it can only be written to a file")
        case _:
            raise OptionError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    return "".join(row + "\n" for row in rows)


def write(
    result: Transcript,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    paragraph_times: bool = False,
    running_text: bool = False,
    **limits: Unpack[SubtitleOptions],
) -> None:
    """Write the format that the path's extension names: all of it, or nothing. Text is UTF-8."""
    path = Path(path)
    document = {"title": title, "paragraph_times": paragraph_times, "running_text": running_text}
    content = as_bytes(result, format_of(path), name=path.stem, **document, **limits)
    with replacing(path) as file:
        file.write(content)


def format_of(path: Path) -> str:
    return path.suffix.removeprefix(".").lower()


def as_bytes(result: Transcript, format: str, *, name: str, **options: Any) -> bytes:
    """Takes the keywords of `render`."""
    if format == "docx":
        title, times = options.get("title") or name, options.get("paragraph_times", False)
        check_options({"speaker_labels": options.get("speaker_labels")}, Use.SUBTITLES)
        return documents.docx(result, title, times, options.get("speaker_labels"))
    if format == "json":  # people edit a saved one
        return _core.write_json(result, True).encode()
    return render(result, format, name=name, **options).encode("utf-8", "replace")
