"""What the readers of every subtitle format give."""

from dataclasses import dataclass

TIME = r"(?:(?:\d{1,4}:)?\d{1,2}:\d{1,2}[,.]\d{1,3}|\d{1,4}:\d\d:\d\d(?![,.:;]?\d))"


@dataclass(frozen=True)
class Voice:
    """What one speaker says in a cue."""

    speaker: str | None
    lines: tuple[str, ...]  # without markup


@dataclass(frozen=True)
class FileCue:
    start: float
    end: float
    voices: tuple[Voice, ...]  # none if it has no text
    row: int  # the index of the line with its times
    text_rows: tuple[int, ...]


def to_seconds(time: str) -> float:
    parts = reversed(time.lstrip("-").replace(",", ".").split(":"))
    seconds = sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600), strict=False))
    return -seconds if time.startswith("-") else seconds
