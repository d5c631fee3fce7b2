"""Put the review pages' routes together, with Dagster for every other address."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from webmend.api.keys import ApiKeys
from webmend.errors import UsageError
from webmend.project import Project
from webmend.web.access import AccessGuard, AccessRules
from webmend.web.rendering import ROOT, render, sentence
from webmend.web.routes import cases, fixing, fleet, new_site, sign_in
from webmend.web.workspace import Workspace

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(root: Path, rules: AccessRules, dagster: ASGIApp | None = None) -> ASGIApp:
    pages = FastAPI(openapi_url=None)
    pages.state.workspace = Workspace(root, rules)
    for module in (fleet, cases, fixing, new_site, sign_in):
        pages.include_router(module.router, prefix=ROOT)
    pages.mount(f"{ROOT}/static", StaticFiles(directory=Path(__file__).with_name("static")))
    pages.add_api_route(ROOT, lambda: RedirectResponse(f"{ROOT}/"))
    for kind in (UsageError, OSError, HTTPException, RequestValidationError):
        pages.add_exception_handler(kind, _explain)
    pages.middleware("http")(_with_headers)

    async def either(scope: Scope, receive: Receive, send: Send) -> None:
        is_own = f"{scope.get('path', ROOT)}/".startswith(f"{ROOT}/")
        await (pages if is_own or not dagster else dagster)(scope, receive, send)

    return AccessGuard(either, rules, ApiKeys(Project(root).state, for_review=True))


async def _with_headers(
    request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await answer(request)
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _explain(request: Request, error: Exception) -> Response:
    """Say in a sentence what went wrong: as a page, or as text for a page's script to show."""
    if isinstance(error, HTTPException):
        status, said = error.status_code, sentence(UsageError(error.detail))
    elif isinstance(error, UsageError | OSError):
        status, said = 400, sentence(UsageError.of(error))
    else:
        status, said = 422, "The request is incomplete. Reload the page, and try again."
    if "text/html" in request.headers.get("accept", ""):
        return render(request, "error.html", status, said=said)
    return PlainTextResponse(said, status)
