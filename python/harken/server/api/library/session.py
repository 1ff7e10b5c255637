"""Signing the page in and out, and telling it what its form may offer."""

from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response

from harken._core import language_name
from harken.folders import MEDIA_EXTENSIONS
from harken.server.api.guard import session_cookie
from harken.server.api.library.shapes import Choices
from harken.server.models import Models


def session_routes(models: Models, key: str | None) -> APIRouter:
    router = APIRouter()

    @router.post("/session", status_code=HTTPStatus.NO_CONTENT, response_class=Response)
    def sign_in(request: Request, response: Response) -> None:
        """Exchanges the API key for a cookie."""
        if key is not None:
            is_secure = request.url.scheme == "https"
            name, value = session_cookie(key)
            response.set_cookie(name, value, httponly=True, samesite="strict", secure=is_secure)

    @router.delete("/session", status_code=HTTPStatus.NO_CONTENT, response_class=Response)
    def sign_out(response: Response) -> None:
        if key is not None:
            response.delete_cookie(session_cookie(key)[0], httponly=True, samesite="strict")

    @router.get("/choices", response_model=Choices)
    def list_choices() -> dict[str, Any]:
        languages = {
            name: [{"code": c, "name": language_name(c).title()} for c in model._open().languages()]
            for name, model in models.loaded.items()
        }
        return {"models": languages, "extensions": MEDIA_EXTENSIONS, "needs_key": key is not None}

    return router
