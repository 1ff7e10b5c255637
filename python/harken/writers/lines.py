"""The formats that have a line for each segment or turn: txt, tsv and rttm."""

from collections.abc import Iterator
from itertools import pairwise

from harken._core import one_line, paragraphs
from harken.results import Transcript


def shows_names(labels: str | None) -> bool:
    """`labels` is the value of `speaker_labels`."""
    return labels in (None, "names")


def txt(result: Transcript, labels: str | None) -> Iterator[str]:
    """Paragraphs are set apart only if someone has chosen one that no new speaker shows."""
    last = None
    is_chosen = any(
        b.starts_paragraph and a.speaker == b.speaker for a, b in pairwise(result.segments)
    )
    starts = set(list(paragraphs(result.segments))[1:] if is_chosen else ())
    for index, segment in enumerate(result.segments):
        if index in starts:
            yield ""
        label = ""
        if segment.speaker and shows_names(labels):
            label = f"[{one_line(segment.speaker)}]: "
        elif labels == "dashes" and segment.speaker not in (None, last):
            label = "- "
        last = segment.speaker
        yield label + one_line(segment.text)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def tsv(result: Transcript, labels: str | None) -> Iterator[str]:
    has_speakers = shows_names(labels) and any(segment.speaker for segment in result.segments)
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
