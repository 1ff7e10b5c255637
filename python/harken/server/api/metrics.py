"""Prometheus metrics."""

import time
from collections.abc import Iterable
from contextlib import suppress

from prometheus_client import Counter, Gauge, Histogram, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from harken.server.library.database import OUTAGES
from harken.server.library.recordings import Recordings
from harken.server.limits import Slots

AUDIO_SECONDS = Counter("harken_audio_seconds", "Audio transcribed by requests and live streams")
_RESPONSE_SECONDS = Histogram(
    "harken_response_seconds",
    "Time until a response begins",
    ["route", "status"],
    buckets=(0.01, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600),
)
_ACTIVE = Gauge("harken_active", "Requests and live streams under way", ["kind"])
_JOBS = Gauge("harken_jobs", "Recordings in the library", ["status"])


def render(recordings: Recordings, all_slots: Iterable[Slots]) -> bytes:
    for slots in all_slots:
        _ACTIVE.labels(slots.kind).set(slots.used)
    with suppress(*OUTAGES):  # the other metrics matter most during an outage
        for status, count in recordings.counts().items():
            _JOBS.labels(status).set(count)
    return generate_latest()


class Timer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def timing_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")  # never the client's own text
                _RESPONSE_SECONDS.labels(route, message["status"]).observe(time.monotonic() - began)
            await send(message)

        await self._app(scope, receive, timing_send)
