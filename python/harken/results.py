"""What transcription returns. Times are seconds on the recording's own clock."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Word:
    """A word with its leading space and its punctuation."""

    word: str
    start: float
    end: float
    probability: float
    speaker: str | None = None


@dataclass(frozen=True, slots=True)
class Segment:
    """A phrase or sentence. The fields up to `no_speech_prob` mean what they do in Whisper.

    `language` is empty if the model does not say which it hears, and none was given.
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


@dataclass(frozen=True, slots=True)
class Transcript:
    """If no `language` was given, it is None with Parakeet, or when nobody spoke."""

    text: str
    language: str | None
    duration: float
    segments: tuple[Segment, ...]
    warnings: tuple[str, ...] = ()
    dropped: tuple[DroppedRange, ...] = ()
    turns: tuple[SpeakerTurn, ...] = ()
    language_probability: float | None = None

    def cues(
        self,
        *,
        max_line_width: int | None = None,
        max_line_count: int | None = None,
        max_duration: float | None = None,
    ) -> list[Cue]:
        """Cut the transcript into subtitles: one for each segment, or within the given limits.

        Limits need word times. Width counts columns, two for an East Asian character.
        """
        from harken import _core

        cues = _core.cut_cues(self.segments, max_line_width, max_line_count, max_duration)
        return [Cue(*cue) for cue in cues]
