"""Remembering, listing and forgetting voices."""

import io
import wave
from http import HTTPStatus
from typing import Any

import numpy as np
from fastapi import APIRouter, Response
from numpy.typing import NDArray

from harken import AudioError
from harken.media.conversion import RATE
from harken.server.api.library import shapes
from harken.server.library.playbacks import Playbacks
from harken.server.library.recordings import Recordings
from harken.server.library.transcripts import Transcripts
from harken.server.library.voices import Voices, sample_spans
from harken.server.limits import Refusal, invalid
from harken.server.models import Models


def voice_routes(recordings: Recordings, transcripts: Transcripts, models: Models) -> APIRouter:
    router = APIRouter(prefix="/voices")
    voices, playbacks = Voices(recordings.engine), Playbacks(recordings)

    @router.get("", response_model=shapes.VoiceList)
    def list_voices() -> dict[str, Any]:
        return {"data": voices.described()}

    @router.post("", response_model=shapes.Voice, status_code=HTTPStatus.CREATED)
    def remember_a_voice(source: shapes.VoiceSource) -> dict[str, Any]:
        """Later jobs that look for speakers name this one. A name in use gives 409."""
        recording = recordings.get(source.recording)
        name = recording["speakers"].get(source.speaker)
        if name is None or name.startswith("SPEAKER_"):
            message = "only a speaker of this recording who has been given a name can be remembered"
            raise invalid(message, "speaker")
        spans = sample_spans(transcripts.load(recording), name)
        pieces = [playbacks.excerpt(source.recording, *span) for span in spans]
        samples = np.concatenate([np.zeros(1, np.float32), *pieces])
        sample = _as_wav(samples)
        try:
            voice = models[None].measure_voice(sample)
        except AudioError as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_audio", str(error), "speaker") from None
        models[None].check_options(known_speakers={name: voice})  # for the name
        return voices.remember(name, sample, voice, source.recording, replace=source.replace)

    @router.delete("/{id}", status_code=HTTPStatus.NO_CONTENT, response_class=Response)
    def forget_a_voice(id: shapes.Id) -> None:
        voices.forget(id)

    return router


def _as_wav(samples: NDArray[np.float32]) -> bytes:
    integers = np.nan_to_num(samples * 32768).round().clip(-32768, 32767).astype("<i2")
    with wave.open(file := io.BytesIO(), "wb") as wav:
        wav.setparams((1, 2, RATE, 0, "NONE", ""))
        wav.writeframes(integers.tobytes())
    return file.getvalue()
