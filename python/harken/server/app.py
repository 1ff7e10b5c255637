"""Puts the routes together, and serves them."""

import asyncio
import json
import socket
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.staticfiles import StaticFiles

from harken._core import UNSPACED
from harken.errors import HarkenError, OptionError
from harken.server.api import metrics
from harken.server.api.connections import protocol_that_times_out
from harken.server.api.errors import error_response
from harken.server.api.guard import Guard, is_loopback
from harken.server.api.library import library_routes
from harken.server.api.realtime import Realtime
from harken.server.api.traces import Traces
from harken.server.api.transcriptions import Transcriptions
from harken.server.library.database import read
from harken.server.library.sessions import Sessions
from harken.server.limits import Limits, Slots
from harken.server.models import Models
from harken.server.queue.jobs import Jobs

_PAGE = Path(__file__).parent / "page"
_LARGEST_EVENT = 21 << 20  # bytes: OpenAI's 15 MiB of audio, in base64
_GRACE = 5  # seconds that requests get to finish when the server stops


def bind(host: str, port: int, key: str | None) -> socket.socket:
    if key is None and not is_loopback(host):
        raise OptionError(f"serving on {host} needs an API key; set HARKEN_API_KEY or --api-key")
    if key is not None and not (key.isascii() and key.isprintable() and " " not in key):
        raise OptionError("an API key must be printable ASCII without spaces, to fit in a header")
    return listen(host, port)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise HarkenError(f"cannot listen on {host}, port {port}: {error}") from error
    # asyncio sets TCP_NODELAY only on sockets that it creates, and without it replies wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    listener: socket.socket,
    jobs: Jobs,
    models: Models,
    limits: Limits,
    key: str | None,
    start_wyoming: Callable[[Slots], Awaitable[asyncio.Server]] | None = None,
) -> None:
    realtime = Realtime(models, limits)
    config = uvicorn.Config(
        _application(jobs, models, limits, key, realtime),
        log_level="warning",
        http=protocol_that_times_out(limits.idle),
        ws_max_size=_LARGEST_EVENT,
        # A socket that is not read while its stream catches up shows no pong. Idling has a limit.
        ws_ping_timeout=None,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=_GRACE,
    )

    async def main() -> None:
        # A thread for every slot, so that no call waits for another to end.
        threads = ThreadPoolExecutor(2 * (limits.requests + limits.streams))
        asyncio.get_running_loop().set_default_executor(threads)
        wyoming = await start_wyoming(realtime.slots) if start_wyoming else None
        try:
            await uvicorn.Server(config).serve([listener])
        finally:
            if wyoming:
                wyoming.close()

    asyncio.run(main())


def _application(
    jobs: Jobs, models: Models, limits: Limits, key: str | None, realtime: Realtime
) -> FastAPI:
    app = FastAPI(openapi_url=None)  # its documentation pages load outside assets
    sessions = None if key is None else Sessions(jobs.recordings, key)
    app.add_middleware(Guard, sessions=sessions, limits=limits)
    app.add_middleware(metrics.Timer)
    for kind in (HTTPException, RequestValidationError):  # Guard handles all other errors
        app.add_exception_handler(kind, _on_error)

    transcriptions = Transcriptions(models, limits)
    app.post("/v1/audio/transcriptions")(transcriptions.transcribe)
    app.post("/v1/audio/translations")(transcriptions.translate)
    app.websocket("/v1/realtime")(realtime.connect)
    app.get("/trace")(Traces(models).record)
    metrics.start_timing(models)
    app.include_router(library := library_routes(jobs, models, limits, sessions))

    @app.get("/page/unspaced.js")
    def list_unspaced_scripts() -> Response:
        module = f"export const UNSPACED = {json.dumps(UNSPACED, ensure_ascii=False)};\n"
        return Response(module, media_type="text/javascript")

    app.mount("/page", StaticFiles(directory=_PAGE))
    about_model = {"object": "model", "created": int(time.time()), "owned_by": "harken"}

    @app.get("/")
    def page() -> Response:
        return FileResponse(_PAGE / "index.html")

    @app.get("/v1/models")
    def list_models() -> Response:
        data = [{"id": name, **about_model} for name in models.loaded]
        return JSONResponse({"object": "list", "data": data})

    @app.get("/v1/models/{name:path}")
    def describe_model(name: str) -> Response:
        return JSONResponse({"id": models.resolve(name), **about_model})

    @app.get("/openapi.json")
    def describe_library() -> Response:
        about = get_openapi(
            title="Harken's library", version=version("harken"), routes=library.routes
        )
        about["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return JSONResponse(about | {"security": [{"key": []}]})

    @app.get("/health")
    def health() -> Response:
        read(jobs.recordings.engine, "SELECT 1")
        return JSONResponse({"status": "ok"})

    @app.get("/metrics")
    def show_metrics() -> Response:
        slots = (transcriptions.short, transcriptions.long, realtime.slots)
        return Response(
            metrics.render(jobs.recordings, slots, models), media_type=CONTENT_TYPE_LATEST
        )

    return app


async def _on_error(_: Request, error: Exception) -> Response:
    return error_response(error)
