"""Transcripts as txt, srt, vtt, tsv and json, laid out as Whisper does, and as rttm."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harken.errors import OptionError
from harken.files import replacing
from harken.results import Transcript

FORMATS = ("txt", "srt", "vtt", "tsv", "json", "rttm")


def render(
    result: Transcript,
    format: str,
    *,
    name: str = "audio",
    max_line_width: int | None = None,
    max_line_count: int | None = None,
    max_duration: float | None = None,
) -> str:
    """The transcript in one of `FORMATS`.

    `name` identifies the recording in rttm. The limits shape the cues of srt and vtt.
    """
    if format in ("srt", "vtt"):
        from harken import _core

        cues = result.cues(
            max_line_width=max_line_width, max_line_count=max_line_count, max_duration=max_duration
        )
        return _core.write_subtitles(cues, format)
    lines: Iterator[str]
    if format == "txt":
        lines = (_label(s.speaker) + _one_line(s.text) for s in result.segments)
    elif format == "tsv":
        lines = _tsv(result)
    elif format == "json":
        lines = iter([json.dumps(as_json(result), ensure_ascii=False)])
    elif format == "rttm":
        lines = _rttm(result, name)
    else:
        raise OptionError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    return "".join(line + "\n" for line in lines)


def write(
    result: Transcript,
    path: str | os.PathLike[str],
    *,
    max_line_width: int | None = None,
    max_line_count: int | None = None,
    max_duration: float | None = None,
) -> None:
    """Write UTF-8 in the format that the path's extension names: all of it, or nothing."""
    path = Path(path)
    text = render(
        result,
        path.suffix.removeprefix(".").lower(),
        name=path.stem,
        max_line_width=max_line_width,
        max_line_count=max_line_count,
        max_duration=max_duration,
    )
    with replacing(path) as file:
        file.write(text.encode("utf-8", "replace"))


def as_json(result: Transcript) -> dict[str, Any]:
    """Whisper's result dictionary, followed by the fields that Harken adds."""
    document = {
        "text": result.text,
        "segments": [asdict(segment, dict_factory=json_fields) for segment in result.segments],
        "language": result.language,
        "duration": result.duration,
        "warnings": list(result.warnings),
        "dropped": [asdict(dropped, dict_factory=json_fields) for dropped in result.dropped],
    }
    if result.language_probability is not None:
        document["language_probability"] = result.language_probability
    if result.turns:
        document["turns"] = [asdict(turn) for turn in result.turns]
    return document


def json_fields(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Leave out what was not asked for. JSON has no NaN or infinity, so those become null."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in fields
        if value is not None
    }


def _one_line(text: str) -> str:
    from harken import _core  # lazily, so that the command line starts quickly

    return _core.one_line(text)


def _label(speaker: str | None) -> str:
    return f"[{_one_line(speaker)}]: " if speaker else ""


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _tsv(result: Transcript) -> Iterator[str]:
    has_speakers = any(segment.speaker for segment in result.segments)
    yield "start\tend\ttext" + ("\tspeaker" if has_speakers else "")
    for segment in result.segments:
        row = f"{_milliseconds(segment.start)}\t{_milliseconds(segment.end)}\t{_cell(segment.text)}"
        yield f"{row}\t{_cell(segment.speaker or '')}" if has_speakers else row


def _cell(text: str) -> str:
    text = _one_line(text)
    if text.startswith(("=", "+", "-", "@")):  # a spreadsheet would evaluate it
        return "'" + text
    # Whisper never quotes, and readers act only on a quote that opens a cell.
    if text.startswith('"'):
        return '"' + text.replace('"', '""') + '"'
    return text


def _rttm(result: Transcript, name: str) -> Iterator[str]:
    for turn in result.turns:
        start, end = _milliseconds(turn.start), _milliseconds(turn.end)
        yield (
            f"SPEAKER {_one_word(name)} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} "
            f"<NA> <NA> {_one_word(turn.speaker)} <NA> <NA>"
        )


def _one_word(text: str) -> str:
    return "_".join(text.split()) or "_"
