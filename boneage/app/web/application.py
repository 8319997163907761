"""The routes behind their guard, in the reader's language, with errors as sentences."""

import mimetypes
from pathlib import Path

from babel import negotiate_locale
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from boneage.app.errors import ConflictError, NoSuchCaseError, TooLargeError
from boneage.app.room import Room
from boneage.app.web import actions, downloads, pages, uploads
from boneage.app.web.guard import Access, Guard
from boneage.app.web.rendering import render
from boneage.core.errors import BoneAgeError
from boneage.core.languages import Catalogue, Language, in_language

_ = Catalogue(__file__)

_STATUSES = {NoSuchCaseError: 404, ConflictError: 409, TooLargeError: 413}


def build_application(room: Room, access: Access, *, following: bool = False) -> ASGIApp:
    # FastAPI would hand addresses and errors to any OpenTelemetry exporter that the environment sets up.
    silent: TelemetryConfig = {"auto_configure": False, "tracing": False, "metrics": False, "logs": False}
    application = FastAPI(openapi_url=None, telemetry=silent)
    application.state.room, application.state.following = room, following
    for routes in (pages, uploads, actions, downloads):
        application.include_router(routes.router)
    # Windows' registry may call scripts plain text, which no browser runs as a module.
    mimetypes.add_type("text/javascript", ".js")
    application.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (BoneAgeError, RequestValidationError, HTTPException):
        application.add_exception_handler(kind, _explain)

    async def translated(scope: Scope, receive: Receive, send: Send) -> None:
        with in_language(_language(Request(scope))):
            await application(scope, receive, send)

    return Guard(translated, access)


def _language(request: Request) -> Language:
    """The reader's choice, or else the browser's first language that the room speaks."""
    wanted = [request.cookies.get("boneage-language", ""), *request.headers.get("accept-language", "").split(",")]
    return "pt-BR" if negotiate_locale([tag.strip()[:2] for tag in wanted], ["en", "pt"]) == "pt" else "en"


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, BoneAgeError):
        status, message = _STATUSES.get(type(error), 422), str(error)
    elif isinstance(error, HTTPException):
        status, message = error.status_code, _("There is nothing at this address.")
    else:
        assert isinstance(error, RequestValidationError)
        fields = ", ".join(str(problem["loc"][-1]) for problem in error.errors())
        status, message = 422, _("A value is missing or not valid: {fields}.", fields=fields)
    if "text/html" in request.headers.get("accept", ""):
        return render(request, "notice.html", status, message=message)
    return PlainTextResponse(message, status)
