"""The HTTP face of the service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Security
from fastapi.security import APIKeyHeader, HTTPAuthorizationCredentials, HTTPBearer

from webmend.api.keys import ANONYMOUS, ApiKey, ApiKeys
from webmend.api.messages import FetchRequest, FetchResult, Refusal
from webmend.api.service import Service, ServiceRules
from webmend.crawl.guard import is_loopback
from webmend.project import Project

REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "There is no such engine",
        401: "The key is missing, wrong or revoked",
        403: "The guard refuses the URL",
        429: "The key or the target host is over its limit; see Retry-After",
    }.items()
}


def caller(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Security(HTTPBearer(auto_error=False))],
    header: Annotated[str | None, Security(APIKeyHeader(name="X-API-Key", auto_error=False))],
) -> ApiKey:
    """A server on loopback needs no key until the project has had one."""
    keys, rules = request.app.state.keys, request.app.state.rules
    if rules.public or keys.all():
        key: ApiKey | None = keys.holder(bearer.credentials if bearer else header or "")
        if not key:
            detail = "send a valid key as `Authorization: Bearer KEY` or `X-API-Key: KEY`"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return key
    # A web page that is open on this machine can reach loopback too.
    from_a_page = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if from_a_page or not is_loopback(request.url.hostname or ""):
        raise HTTPException(403, "without a key, only programs on this machine are served")
    return ApiKey(name=ANONYMOUS, sha256="")


Caller = Annotated[ApiKey, Depends(caller)]


def create_app(project: Project, rules: ServiceRules) -> FastAPI:
    service = Service(project, rules)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    summary = "Usable content for a URL at the lowest cost, with the attempts that it took."
    app = FastAPI(title="webmend", version=version("webmend"), summary=summary, lifespan=lifespan)
    app.state.keys, app.state.rules = ApiKeys(project.state), rules

    @app.get("/fetch", responses=REFUSALS)
    def fetch(key: Caller, request: Annotated[FetchRequest, Query()]) -> FetchResult:
        """A page that could not be retrieved is an answer too: see `outcome`."""
        return service.fetch(key, request)

    @app.post("/fetch", responses=REFUSALS)
    def fetch_by_post(key: Caller, request: FetchRequest) -> FetchResult:
        """The same, with the URL in the body."""
        return service.fetch(key, request)

    @app.get("/usage")
    def usage(key: Caller, days: Annotated[int, Query(ge=1, le=36500)] = 30) -> dict[str, Any]:
        """The requests, attempts and cost of the calling key."""
        return service.usage(key, days)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Needs no key, and waits for no fetch."""
        return {"status": "ok"}

    return app
