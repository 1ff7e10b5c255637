"""The formats that have a line for each segment or turn: txt, tsv and rttm."""

from collections.abc import Iterator

from harken._core import one_line
from harken.results import Transcript


def txt(result: Transcript) -> Iterator[str]:
    return (_label(segment.speaker) + one_line(segment.text) for segment in result.segments)


def _label(speaker: str | None) -> str:
    return f"[{one_line(speaker)}]: " if speaker else ""


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def tsv(result: Transcript) -> Iterator[str]:
    has_speakers = any(segment.speaker for segment in result.segments)
    yield "start\tend\ttext" + ("\tspeaker" if has_speakers else "")
    for segment in result.segments:
        row = f"{_milliseconds(segment.start)}\t{_milliseconds(segment.end)}\t{_cell(segment.text)}"
        yield f"{row}\t{_cell(segment.speaker or '')}" if has_speakers else row


def _cell(text: str) -> str:
    text = one_line(text)
    if text.startswith(("=", "+", "-", "@")):  # a spreadsheet would evaluate it
        return "'" + text
    # Whisper never quotes, and readers act only on a quote that opens a cell.
    if text.startswith('"'):
        return '"' + text.replace('"', '""') + '"'
    return text


def rttm(result: Transcript, name: str) -> Iterator[str]:
    for turn in result.turns:
        start, end = _milliseconds(turn.start), _milliseconds(turn.end)
        yield (
            f"SPEAKER {_one_word(name)} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} "
            f"<NA> <NA> {_one_word(turn.speaker)} <NA> <NA>"
        )


def _one_word(text: str) -> str:
    return "_".join(text.split()) or "_"
