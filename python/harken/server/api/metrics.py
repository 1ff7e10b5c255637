"""Prometheus metrics."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate

from prometheus_client import Counter, Gauge, Histogram, Metric, generate_latest
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from harken import _core
from harken.server.library.database import OUTAGES
from harken.server.library.recordings import Recordings
from harken.server.limits import Slots
from harken.server.models import Models

AUDIO_SECONDS = Counter("harken_audio_seconds", "Audio transcribed by requests and live streams")
_RESPONSE_SECONDS = Histogram(
    "harken_response_seconds",
    "Time until a response begins",
    ["route", "status"],
    buckets=(0.01, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600),
)
_ACTIVE = Gauge("harken_active", "Requests and live streams under way", ["kind"])
_JOBS = Gauge("harken_jobs", "Recordings in the library", ["status"])


class _ModelTimes(Collector):
    """The histograms that each model keeps in the core."""

    def __init__(self, models: Models) -> None:
        self._models = models

    def collect(self) -> Iterator[Metric]:
        stages = HistogramMetricFamily(
            "harken_stage_seconds", "One run of a stage", labels=["model", "stage"]
        )
        waits = HistogramMetricFamily(
            "harken_model_wait_seconds", "A call's wait for its turn on a model", labels=["model"]
        )
        lags = HistogramMetricFamily(
            "harken_stream_lag_seconds",
            "Audio still waiting after a stream's pass",
            labels=["model"],
        )
        bounds = [*map(str, _core.HISTOGRAM_BOUNDS), "+Inf"]
        for name, model in self._models.loaded.items():
            nothing = ([0] * len(bounds), 0.0)
            found = {"waiting": nothing, "stream_lag": nothing} | model.core.histograms()
            for key, (counts, total) in found.items():
                buckets = list(zip(bounds, accumulate(counts), strict=True))
                if own := {"waiting": waits, "stream_lag": lags}.get(key):
                    own.add_metric([name], buckets, total)
                elif not key.endswith("stream_lag"):  # a hypothesis model's
                    stages.add_metric([name, key], buckets, total)
        yield from (stages, waits, lags)


def start_timing(models: Models) -> None:
    for model in models.loaded.values():
        model.core.histograms()


def render(recordings: Recordings, all_slots: Iterable[Slots], models: Models) -> bytes:
    for slots in all_slots:
        _ACTIVE.labels(slots.kind).set(slots.used)
    with suppress(*OUTAGES):  # the other metrics matter most during an outage
        for status, count in recordings.counts().items():
            _JOBS.labels(status).set(count)
    return generate_latest() + generate_latest(_ModelTimes(models))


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
