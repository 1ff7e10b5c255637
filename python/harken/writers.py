"""Transcripts as txt, srt, vtt, tsv and json, laid out as Whisper does, and as rttm."""

import html
import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harken.errors import OptionError
from harken.files import replacing
from harken.results import Cue, Transcript

FORMATS = ("txt", "srt", "vtt", "tsv", "json", "rttm")

_WORD_JOINER = "\u2060"  # invisible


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
        cues = result.cues(
            max_line_width=max_line_width, max_line_count=max_line_count, max_duration=max_duration
        )
        lines = _srt(cues) if format == "srt" else _vtt(cues)
    elif format == "txt":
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
        "dropped": [asdict(dropped) for dropped in result.dropped],
    }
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
    return re.sub(r"[\x00-\x1f\x85\u2028\u2029]+", " ", text).strip()


def _label(speaker: str | None) -> str:
    return f"[{_one_line(speaker)}]: " if speaker else ""


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _timestamp(seconds: float, decimal_mark: str) -> str:
    whole, milliseconds = divmod(_milliseconds(seconds), 1000)
    hours, minutes = divmod(whole // 60, 60)
    return f"{hours:02d}:{minutes:02d}:{whole % 60:02d}{decimal_mark}{milliseconds:03d}"


def _with_text(cues: Iterable[Cue]) -> Iterator[tuple[Cue, str]]:
    """The cues that say something, without the blank lines that would end them early."""
    for cue in cues:
        if text := "\n".join(filter(None, map(_one_line, cue.lines))):
            yield cue, text


def _srt(cues: Iterable[Cue]) -> Iterator[str]:
    for number, (cue, text) in enumerate(_with_text(cues), 1):
        # SRT has no escapes. Arrows are shortened, as Whisper does, and what players would
        # take for markup (<i>, {\an8}) is broken up invisibly.
        text = re.sub(r"-{2,}>", "->", text)
        text = re.sub(r"<(?=[/A-Za-z])|\{(?=\\)", rf"\g<0>{_WORD_JOINER}", text)
        yield str(number)
        yield f"{_timestamp(cue.start, ',')} --> {_timestamp(cue.end, ',')}"
        yield _label(cue.speaker) + text
        yield ""


def _vtt(cues: Iterable[Cue]) -> Iterator[str]:
    yield "WEBVTT"
    yield ""
    for cue, text in _with_text(cues):
        voice = f"<v {html.escape(_one_line(cue.speaker), quote=False)}>" if cue.speaker else ""
        yield " --> ".join(_timestamp(t, ".").removeprefix("00:") for t in (cue.start, cue.end))
        yield voice + html.escape(text, quote=False)
        yield ""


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
