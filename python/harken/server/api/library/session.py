"""Signing the page in and out, and telling it what its form may offer."""

from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response

from harken._core import language_name
from harken.folders import MEDIA_EXTENSIONS
from harken.server.api.library.shapes import Choices
from harken.server.library.sessions import Sessions
from harken.server.models import Models


def session_routes(models: Models, sessions: Sessions | None) -> APIRouter:
    router = APIRouter()

    @router.post("/session", status_code=HTTPStatus.NO_CONTENT, response_class=Response)
    def sign_in(request: Request, response: Response) -> None:
        """Exchanges the API key for a cookie."""
        # An open session gets no second cookie, which would outlive signing out.
        if sessions and not sessions.is_open(request.cookies):
            is_secure = request.url.scheme == "https"
            name, value = sessions.cookie_name, sessions.begin()
            response.set_cookie(name, value, httponly=True, samesite="strict", secure=is_secure)

    @router.delete("/session", status_code=HTTPStatus.NO_CONTENT, response_class=Response)
    def sign_out(request: Request, response: Response) -> None:
        """Ends the session, for every copy of its cookie."""
        if sessions:
            sessions.end(request.cookies)
            response.delete_cookie(sessions.cookie_name, httponly=True, samesite="strict")

    @router.get("/choices", response_model=Choices)
    def list_choices() -> dict[str, Any]:
        languages = {
            name: [{"code": c, "name": language_name(c).title()} for c in model.info.languages]
            for name, model in models.loaded.items()
        }
        return {"models": languages, "extensions": MEDIA_EXTENSIONS, "needs_key": bool(sessions)}

    return router
