"""Listing, finding, renaming and deleting recordings."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from harken.server.api.library import shapes
from harken.server.api.library.shapes import Id, Limit, Words
from harken.server.library.recordings import Order, Recordings, Status
from harken.server.library.search import search


def catalogue_routes(recordings: Recordings) -> APIRouter:
    router = APIRouter()

    @router.get("/recordings", response_model=shapes.RecordingList)
    def list_recordings(
        limit: Limit = 100,
        offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
        q: Words = "",
        status: Status | None = None,
        sort: Order = "newest",
    ) -> dict[str, Any]:
        """`q` keeps those that have all its words in their own or their speakers' names."""
        data, total = recordings.select(limit, offset, q, status, sort)
        return {"data": data, "total": total, "counts": recordings.counts()}

    @router.get("/recordings/{id}", response_model=shapes.Recording)
    def describe_a_recording(id: Id) -> dict[str, Any]:
        return recordings.get(id)

    @router.patch("/recordings/{id}", response_model=shapes.Recording)
    def rename(id: Id, changes: shapes.Renaming) -> dict[str, Any]:
        recordings.rename(id, changes.name, changes.speakers)
        return recordings.get(id)

    @router.delete("/recordings/{id}", status_code=HTTPStatus.NO_CONTENT, response_class=Response)
    def delete_a_recording(id: Id, keep_voices: bool = False) -> None:
        """The voices that were remembered from it are forgotten, unless they are to be kept."""
        recordings.delete(id, keep_voices=keep_voices)

    @router.get("/search", response_model=shapes.Found)
    def search_the_library(q: Words, limit: Limit = 50) -> dict[str, Any]:
        named, total = recordings.select(limit, words=q) if q.strip() else ([], 0)
        hits = search(recordings.engine, q, limit)
        return {"data": hits, "recordings": named, "recordings_total": total}

    return router
