"""Remembering, listing and forgetting voices."""

from http import HTTPStatus
from typing import Any

import numpy as np
from fastapi import APIRouter, Response

from harken import AudioError
from harken.server.api.library import shapes
from harken.server.library.playbacks import Playbacks
from harken.server.library.recordings import Recordings
from harken.server.library.transcripts import Transcripts
from harken.server.library.voices import Voices, sample_spans
from harken.server.limits import Refusal
from harken.server.models import Models
from harken.server.queue.splitting import as_integers, as_wav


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
            raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_value", message, "speaker")
        spans = sample_spans(transcripts.load(recording), name)
        pieces = [playbacks.excerpt(source.recording, *span) for span in spans]
        samples = np.concatenate([np.zeros(1, np.float32), *pieces])
        sample = as_wav(as_integers(samples[:, None])).getvalue()
        try:
            models[None].stream(known_speakers={name: sample}).close()  # which checks the sample
        except AudioError as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_audio", str(error), "speaker") from None
        return voices.remember(name, sample, source.recording, replace=source.replace)

    @router.delete("/{id}", status_code=HTTPStatus.NO_CONTENT, response_class=Response)
    def forget_a_voice(id: shapes.Id) -> None:
        voices.forget(id)

    return router
