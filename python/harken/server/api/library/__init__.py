"""The routes under `/library`, which the page and `harken jobs` use."""

from fastapi import APIRouter

from harken.server.api.library.catalogue import catalogue_routes
from harken.server.api.library.editing import editing_routes
from harken.server.api.library.files import file_routes
from harken.server.api.library.queueing import queueing_routes
from harken.server.api.library.session import session_routes
from harken.server.api.library.shapes import Failure
from harken.server.api.library.voices import voice_routes
from harken.server.library.sessions import Sessions
from harken.server.library.transcripts import Transcripts
from harken.server.limits import Limits
from harken.server.models import Models
from harken.server.queue.jobs import Jobs


def library_routes(
    jobs: Jobs, models: Models, limits: Limits, sessions: Sessions | None
) -> APIRouter:
    failure = {"model": Failure, "description": "An error"}
    router = APIRouter(prefix="/library", responses={"4XX": failure, "5XX": failure})
    transcripts = Transcripts(jobs.recordings)
    router.include_router(queueing_routes(jobs, models, limits))
    router.include_router(catalogue_routes(jobs.recordings))
    router.include_router(editing_routes(jobs.recordings, transcripts, models))
    router.include_router(file_routes(jobs, transcripts))
    router.include_router(voice_routes(jobs.recordings, transcripts, models))
    router.include_router(session_routes(models, sessions))
    return router
