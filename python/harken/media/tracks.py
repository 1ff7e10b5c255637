"""Decides which of a file's audio tracks are read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from harken.errors import AudioError, OptionError
from harken.media.containers import Container
from harken.media.report import Report

if TYPE_CHECKING:
    from av import AudioStream

Track: TypeAlias = int | Literal["all"] | None


@dataclass(frozen=True)
class TrackChoice:
    """The track that the caller named or, failing that, the language to prefer."""

    track: Track = None
    language: str | None = None

    def __post_init__(self) -> None:
        track = self.track
        if isinstance(track, int | np.integer) and not isinstance(track, bool):
            is_valid = bool(track >= 0)
        else:
            is_valid = track is None or (isinstance(track, str) and track == "all")
        if not is_valid:
            raise OptionError(f'track must be a number from 0 or "all", not {track!r}')


def choose_tracks(
    container: Container, choice: TrackChoice, can_decode: Callable[[int], bool], report: Report
) -> list[int]:
    """The numbers of the tracks to read. Unless the caller chose one, the others are reported."""
    numbers = range(len(container.tracks))
    if choice.track is not None and choice.track != "all":
        if choice.track not in numbers:
            known = _describe(container, numbers)
            raise AudioError(f"there is no audio track {choice.track}; the file has only {known}")
        return [choice.track]
    if len(numbers) == 1:
        return [0]

    wants_all = choice.track == "all"
    candidates = numbers if wants_all else _by_preference(container, choice.language)
    chosen = list(islice(filter(can_decode, candidates), None if wants_all else 1))
    if not chosen:
        raise AudioError(f"none of the file's {len(numbers)} audio tracks can be decoded")
    # The search ends at the first that decodes, so later ones are judged by their codec alone.
    untried = [] if wants_all else candidates[candidates.index(chosen[0]) + 1 :]
    usable = sorted(n for n in untried if container.tracks[n].codec_context is not None)
    unusable = [n for n in numbers if n not in chosen and n not in usable]
    if usable:
        report.note(
            f"read only audio {_describe(container, chosen)}, and left out "
            f'{_describe(container, usable)}; set track (--track) to a number, or to "all"'
        )
    if unusable:
        report.note(f"left out audio {_describe(container, unusable)}, which cannot be decoded")
    return chosen


def _by_preference(container: Container, language: str | None) -> list[int]:
    from av.stream import Disposition

    best = container.demuxer.streams.best("audio")
    secondary = Disposition.comment | Disposition.visual_impaired | Disposition.descriptions

    # An untagged main track may well be in the language, so it goes before a commentary.
    has_untagged = any(
        not _language_tag(s) and not s.disposition & secondary for s in container.tracks
    )

    def rank(number: int) -> tuple[bool, ...]:
        stream = container.tracks[number]
        competes = not (has_untagged and stream.disposition & secondary)
        return (
            bool(competes and language and _is_in(_language_tag(stream), language)),
            stream is best,
            not stream.disposition & secondary,
            bool(stream.disposition & Disposition.default),
        )

    return sorted(range(len(container.tracks)), key=rank, reverse=True)


def _language_tag(stream: AudioStream) -> str:
    """Empty unless it could be a language, which also makes it safe to print."""
    tag = {key.lower(): value for key, value in stream.metadata.items()}.get("language", "")
    return tag if tag != "und" and re.fullmatch(r"[A-Za-z0-9_-]{2,35}", tag) else ""


def _is_in(tag: str, language: str) -> bool:
    """Containers use BCP 47 and both sets of ISO 639-2, and free-form tags may hold a name."""
    from langcodes import Language, tag_is_valid

    from harken._core import language_code

    if tag_is_valid(tag):
        tag = Language.get(tag).prefer_macrolanguage().language or ""
    return bool(tag) and language_code(tag) == language_code(language)


def _describe(container: Container, numbers: Iterable[int]) -> str:
    tags = {number: _language_tag(container.tracks[number]) for number in numbers}
    names = (f"{number} ({tag})" if tag else str(number) for number, tag in tags.items())
    return ("tracks " if len(tags) > 1 else "track ") + ", ".join(names)
