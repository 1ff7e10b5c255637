"""Reading a transcript for editing, and saving corrections."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import JSONResponse, Response

from harken import AudioError, ModelError, OptionError, Word
from harken.server.api.library import shapes
from harken.server.api.library.shapes import Id
from harken.server.library.playbacks import Playbacks
from harken.server.library.recordings import Recordings
from harken.server.library.transcripts import Transcripts
from harken.server.models import Models


def editing_routes(recordings: Recordings, transcripts: Transcripts, models: Models) -> APIRouter:
    router = APIRouter(prefix="/recordings/{id}/passages")
    playbacks = Playbacks(recordings)

    def align(
        recording: dict[str, Any], language: str | None, span: tuple[float, float], text: str
    ) -> list[Word] | None:
        start, samples = span[0], playbacks.excerpt(recording["id"], *span)
        for name in sorted(models.loaded, key=lambda name: name != recording["model"]):
            try:
                result = models[name].align(samples, text, language=language, urgent=True)
            except (OptionError, ModelError):  # it lacks the language or a member, or has no words
                continue
            except AudioError:  # the text is not what is said
                break
            words = (word for segment in result.segments for word in segment.words or ())
            return [Word(w.word, start + w.start, start + w.end, w.probability) for w in words]
        return None

    @router.get("", response_model=shapes.Passages)
    def read_passages(
        id: Id, since: Annotated[int | None, Query(ge=0, lt=2**31)] = None, original: bool = False
    ) -> Response:
        """With `since`, those changed after that revision. With `original`, the model's own."""
        recording = recordings.get(id)  # first, so that its revision is not ahead of the passages
        reply = {
            "recording": recording,
            "is_aligning": transcripts.is_aligning(id),  # before the times that it speaks of
            "passages": transcripts.passages(recording, since=since, original=original),
        }
        return JSONResponse(reply)  # too many to validate

    @router.patch("", response_model=shapes.Passages)
    def correct_passages(id: Id, edits: shapes.Edits) -> Response:
        """Gives all changes since `revision`, or 409 `edit_conflict` if one is in the way."""
        recording = recordings.get(id)
        transcripts.correct(recording, edits.revision, edits.passages, partial(align, recording))
        return read_passages(id, edits.revision)

    return router
