"""A Realtime session's settings, in OpenAI's current dialect and in its beta one."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import av
from pydantic import BaseModel, Field

from harken import Stream
from harken.options.table import all_options
from harken.server.api.speakers import KnownSpeakers
from harken.server.api.uploads import Vocabulary
from harken.server.models import Models

_BETA_FORMATS = {"pcm16": "audio/pcm", "g711_ulaw": "audio/pcmu", "g711_alaw": "audio/pcma"}
_G711_CODECS = {"audio/pcmu": "pcm_mulaw", "audio/pcma": "pcm_alaw"}
_G711_RATE = 8000
# OpenAI detects no turns for these, so their clients commit without turning that off.
_MODELS_WITHOUT_TURNS = ("gpt-live-transcribe", "gpt-realtime-whisper")
_HEARD_PADDING_MS = 500  # what a stream keeps before speech


class _Format(BaseModel):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: int = Field(default=24000, ge=8000, le=192000)


class _Turns(BaseModel):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    silence_duration_ms: int | None = Field(default=600, ge=0, lt=2**31)
    threshold: float | None = Field(default=None, ge=0, le=1)
    prefix_padding_ms: int | None = Field(default=None, ge=0)

    @property
    def silence_ms(self) -> int:
        option, given = all_options()["end_silence"], self.silence_duration_ms
        return round(1000 * (option.default if given is None else option.nearest(given / 1000)))

    def warnings(self) -> Iterator[str]:
        if self.silence_duration_ms not in (None, self.silence_ms):
            yield (
                f"Harken uses silence_duration_ms={self.silence_ms}, "
                f"its nearest to {self.silence_duration_ms}"
            )
        if (self.prefix_padding_ms or 0) > _HEARD_PADDING_MS:
            yield (
                f"prefix_padding_ms={self.prefix_padding_ms} moves audio_start_ms, "
                f"but the model hears only {_HEARD_PADDING_MS} ms before speech"
            )

    def options(self) -> dict[str, Any]:
        options = {"end_silence": self.silence_ms / 1000}
        if self.threshold is not None:
            options["vad_threshold"] = all_options()["vad_threshold"].nearest(self.threshold)
        return options


class Transcription(Vocabulary, KnownSpeakers):
    speakers: bool | None = None

    def options(self) -> dict[str, Any]:
        known = self.known_speakers()
        by_default = bool(known) or (self.model or "").endswith("-diarize")
        speakers = by_default if self.speakers is None else self.speakers
        return super().options() | {"speakers": speakers, "known_speakers": known}


class Settings(BaseModel):
    """`session.audio.input`, and `session.include`."""

    format: _Format = _Format()
    transcription: Transcription | None = None
    turn_detection: _Turns | None = _Turns()
    include: list[Literal["item.input_audio_transcription.logprobs"]] | None = None

    @property
    def turns(self) -> _Turns | None:
        model = (self.transcription and self.transcription.model) or ""
        is_unsaid = "turn_detection" not in self.model_fields_set
        return (
            None if is_unsaid and model.startswith(_MODELS_WITHOUT_TURNS) else self.turn_detection
        )

    @property
    def rate(self) -> int:
        return _G711_RATE if self.format.type in _G711_CODECS else self.format.rate

    @property
    def padding_ms(self) -> int:
        return (self.turns and self.turns.prefix_padding_ms) or 0

    def warnings(self) -> list[str]:
        return list(self.turns.warnings()) if self.turns else []

    def updated(self, session: dict[str, Any]) -> Self:
        """With the changes that a client's `session` object makes, in either dialect."""
        given = _Session.model_validate(session)
        changes = dict(given.audio.input)
        if given.input_audio_format:
            changes["format"] = {"type": _BETA_FORMATS[given.input_audio_format]}
        if "input_audio_transcription" in session:
            changes["transcription"] = session["input_audio_transcription"]
        changes |= {
            name: session[name] for name in ("turn_detection", "include") if name in session
        }
        current = self.model_dump(exclude_unset=True)
        for name in ("transcription", "turn_detection"):  # fields that are not sent stay
            if current.get(name) and isinstance(changes.get(name), dict):
                kept = current[name]
                if changes[name].keys() & {"language", "languages"}:  # which exclude each other
                    kept |= {"language": None, "languages": None}
                changes[name] = kept | changes[name]
        return self.model_validate(current | changes)

    def described(self, is_beta: bool) -> dict[str, Any]:
        current = self.model_dump(
            exclude_none=True, exclude={"transcription": set(KnownSpeakers.model_fields)}
        )
        turns = current["turn_detection"] = self.turns and self.turns.model_dump(exclude_none=True)
        include = {"include": current.pop("include")} if "include" in current else {}
        if self.format.type in _G711_CODECS:
            del current["format"]["rate"]
        if not is_beta:
            return {"type": "transcription", "audio": {"input": current}, **include}
        names = {kind: name for name, kind in _BETA_FORMATS.items()}
        return {
            "input_audio_format": names[self.format.type],
            "input_audio_transcription": current.get("transcription"),
            "turn_detection": turns,
            "client_secret": {"value": "", "expires_at": 0},  # the dialect requires one
            **include,
        }

    def open_stream(self, models: Models) -> Stream:
        vocabulary = self.transcription or Transcription()
        return models[vocabulary.model].stream(
            sample_rate=self.rate,
            hypothesis_model=models.hypothesis_model,
            **(self.turn_detection or _Turns()).options(),
            **vocabulary.options(),
        )

    def as_pcm(self, data: bytes) -> bytes:
        if not data or self.format.type not in _G711_CODECS:
            return data
        decoder: Any = av.CodecContext.create(_G711_CODECS[self.format.type], "r")
        decoder.sample_rate, decoder.layout = _G711_RATE, "mono"
        return b"".join(frame.to_ndarray().tobytes() for frame in decoder.decode(av.Packet(data)))


class _Audio(BaseModel):
    input: dict[str, Any] = {}


class _Session(BaseModel):
    type: Literal["transcription"] = "transcription"
    audio: _Audio = _Audio()
    input_audio_format: Literal["pcm16", "g711_ulaw", "g711_alaw"] | None = None
