"""Every failure as an error object of OpenAI's shape."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from python_multipart.exceptions import FormParserError
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from harken import AudioError, OptionError
from harken.server.library.database import OUTAGES, is_full
from harken.server.limits import Refusal, invalid

_CLIENT_GONE = 499  # nginx's code; only the metrics see it

_log = logging.getLogger(__name__)


def as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException():
            return Refusal(
                error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail
            )
        case AudioError():
            is_sample = str(error).startswith("the sample of ")
            field = "known_speaker_references" if is_sample else "file"
            return Refusal(HTTPStatus.BAD_REQUEST, "invalid_audio", str(error), field)
        case OptionError() | MultiPartException() | FormParserError():
            return invalid(str(error))
        case ValidationError() | RequestValidationError():
            first = error.errors()[0]
            place = first["loc"][isinstance(error, RequestValidationError) :]  # drop "query"
            param = ".".join(map(str, place))
            message = f"{param}: {first['msg']}" if param else first["msg"]
            return invalid(message, param or None)
        case ClientDisconnect():
            return Refusal(_CLIENT_GONE, "client_gone", "the client hung up")
    cause = getattr(error, "orig", error)
    if is_full(error):
        _log.warning("refused a request: %s", cause)
        return Refusal(HTTPStatus.INSUFFICIENT_STORAGE, "disk_full", "the server's disk is full")
    if isinstance(error, OUTAGES):
        _log.warning("refused a request: %s", cause)
        message = "the database is not available; try again soon"
        return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "database_unavailable", message)
    _log.error("a request failed", exc_info=error)
    return Refusal(
        HTTPStatus.INTERNAL_SERVER_ERROR, "server_error", "the server failed; see its log"
    )


def error_object(refusal: Refusal) -> dict[str, Any]:
    is_ours = refusal.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR
    return {
        "message": refusal.detail.encode("utf-8", "replace").decode(),  # it may quote the client
        "type": "server_error" if is_ours else "invalid_request_error",
        "param": refusal.param,
        "code": refusal.code,
    }


def error_response(error: Exception) -> JSONResponse:
    refusal = as_refusal(error)
    return JSONResponse({"error": error_object(refusal)}, refusal.status_code, refusal.headers)
