"""What transcription returns. Times are seconds on the recording's own clock."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING, Any, Literal, TypedDict, Unpack, cast

from harken.errors import OptionError
from harken.text_files import MARK, decode, read_limited, read_text

if TYPE_CHECKING:
    from harken import _core


MOST_JSON_BYTES = 256 << 20


class SubtitleOptions(TypedDict, total=False):
    """docs/subtitles.md explains them."""

    subtitle_style: Literal["broadcast"] | None
    max_line_width: int | None
    max_line_count: int | None
    max_duration: float | None
    min_duration: float | None
    max_reading_speed: float | None
    min_gap: float | None
    speaker_labels: Literal["names", "dashes", "none"] | None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What a model is, and what it can do. `languages` is empty if its checkpoint does not say."""

    name: str
    family: str
    precision: str
    languages: tuple[str, ...]
    detects_language: bool
    translates: bool


@dataclass(frozen=True, slots=True)
class Word:
    """A word with its leading space and its punctuation.

    `heard` is false for a word of an aligned text that the recording lacks.
    """

    word: str
    start: float
    end: float
    probability: float
    speaker: str | None = None
    heard: bool = True


@dataclass(frozen=True, slots=True)
class Segment:
    """A phrase or sentence. The fields up to `no_speech_prob` mean what they do in Whisper.

    `language` is empty if the model does not say which it hears, and none was given. `lines` is
    set if it is a cue of an aligned subtitle file. `model` names the one that wrote it.
    `starts_paragraph` is None unless a person has decided that.
    """

    id: int
    seek: int
    start: float
    end: float
    text: str
    tokens: tuple[int, ...]
    temperature: float
    avg_logprob: float
    compression_ratio: float
    no_speech_prob: float
    language: str
    words: tuple[Word, ...] | None = None
    speaker: str | None = None
    lines: tuple[str, ...] | None = None
    model: str = ""
    starts_paragraph: bool | None = None


@dataclass(frozen=True, slots=True)
class DroppedRange:
    """Audio that seemed to hold speech, but for which the model gave no credible text.

    `channel` is set with `speakers="channels"`. `option` names one that would keep the text if it
    were None.
    """

    start: float
    end: float
    reason: str
    channel: int | None = None
    option: str | None = None

    def __str__(self) -> str:
        channel = "" if self.channel is None else f" of channel {self.channel}"
        remedy = f"; setting {self.option} to none would keep it" if self.option else ""
        return f"no text for {self.start:.2f} s to {self.end:.2f} s{channel}: {self.reason}{remedy}"


@dataclass(frozen=True, slots=True)
class DetectedLanguage:
    """`language` is None if nobody speaks. `probabilities` has the likeliest language first."""

    language: str | None
    probability: float
    probabilities: dict[str, float]


@dataclass(frozen=True, slots=True)
class SpeakerTurn:
    start: float
    end: float
    speaker: str


@dataclass(frozen=True, slots=True)
class Cue:
    """One subtitle."""

    start: float
    end: float
    lines: tuple[str, ...]
    speaker: str | None = None


@dataclass(frozen=True, slots=True)
class Update:
    """What one pass over a live stream found. docs/live.md explains the fields."""

    confirmed: str
    hypothesis: str
    words: tuple[Word, ...]
    hypothesis_words: tuple[Word, ...]
    segments: tuple[Segment, ...]
    utterance_ended: bool
    language: str | None
    time: float
    lag: float
    dropped: tuple[DroppedRange, ...]
    warnings: tuple[str, ...] = ()
    speech_since: float | None = None


@dataclass(frozen=True, slots=True)
class Transcript:
    """If no `language` was given, it is None when nobody spoke."""

    text: str
    language: str | None
    duration: float
    segments: tuple[Segment, ...]
    warnings: tuple[str, ...] = ()
    dropped: tuple[DroppedRange, ...] = ()
    turns: tuple[SpeakerTurn, ...] = ()
    language_probability: float | None = None

    def cues(self, **limits: Unpack[SubtitleOptions]) -> list[Cue]:
        """Cut the transcript into subtitles: one for each segment, or within the given limits."""
        return [Cue(*cue[:4]) for cue in cut_subtitles(self, limits).cues()]

    @staticmethod
    def from_json(
        source: str | bytes | os.PathLike[str] | IO[Any] | Mapping[str, Any],
    ) -> "Transcript":
        """Read Harken's JSON or openai-whisper's: as text, from a `Path` or a file, or parsed."""
        from harken import _core
        from harken.options.table import to_json

        name, is_string = "the JSON", isinstance(source, str)
        if isinstance(source, os.PathLike):
            name, source = os.fspath(source), read_text(source, MOST_JSON_BYTES)
        elif hasattr(source, "read"):
            source = read_limited(cast(IO[Any], source), name, MOST_JSON_BYTES)
        if isinstance(source, bytes):
            source = decode(source, name)
        elif not isinstance(source, str):
            source = to_json(source)
        elif is_string and source.lstrip(MARK).lstrip()[:1] not in ("{", "[", ""):
            raise OptionError("the string is not JSON; to read a file, give a pathlib.Path")
        return _core.read_json(source, name)

    if not TYPE_CHECKING:
        # Unpacking falls back on this. With __iter__, a transcript would count as an Iterable.
        def __getitem__(self, key: object) -> None:
            raise TypeError(
                "a Transcript cannot be unpacked, indexed or looped over; use its attributes, such "
                "as .text, .segments and .language. For `segments, info = ...`, "
                "use harken.compat.faster_whisper"
            )


def all_warnings(result: Transcript | Update) -> list[str]:
    """With one for each dropped range."""
    return [*result.warnings, *map(str, result.dropped)]


def cut_subtitles(result: Transcript, limits: Mapping[str, Any]) -> "_core.Subtitles":
    from harken import _core
    from harken.options.table import check_options

    subtitles = _core.Subtitles(result.segments, check_options(limits, _core.Use.SUBTITLES))
    for message in subtitles.warnings:
        warnings.warn(message, stacklevel=3)
    return subtitles


def rename_speakers(result: Transcript, names: Mapping[str, str]) -> Transcript:
    """All at once, so two speakers can swap their names."""
    if all(old == new for old, new in names.items()):
        return result

    def renamed(item: Any) -> Any:
        return replace(item, speaker=names.get(item.speaker, item.speaker))

    segments = (
        replace(renamed(s), words=s.words and tuple(map(renamed, s.words))) for s in result.segments
    )
    return replace(result, segments=tuple(segments), turns=tuple(map(renamed, result.turns)))
