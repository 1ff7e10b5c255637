"""A trace of the next few seconds of a running server."""

import asyncio
from http import HTTPStatus
from typing import Annotated

from fastapi import Query
from starlette.responses import Response

from harken import OptionError, _core
from harken.server.limits import Refusal
from harken.server.models import Models


class Traces:
    def __init__(self, models: Models) -> None:
        self._models = models

    async def record(
        self, seconds: Annotated[float, Query(gt=0, le=60)] = 5, model: str | None = None
    ) -> Response:
        core = self._models[model].core
        try:
            core.start_profile(False)
        except OptionError:
            message = "a trace of this model is being recorded; ask again when it has ended"
            raise Refusal(HTTPStatus.CONFLICT, "trace_under_way", message) from None
        try:
            await asyncio.sleep(seconds)
        finally:
            recorded = core.stop_profile()
        headers = {"Content-Disposition": 'attachment; filename="trace.json"'}
        content = await asyncio.to_thread(_as_trace, recorded)
        return Response(content, media_type="application/json", headers=headers)


def _as_trace(recorded: _core.Profile) -> bytes:
    pieces: list[bytes] = []
    recorded.write_trace(pieces.append)
    return b"".join(pieces)
