"""This module defines the fetch endpoint's HTTP routes and serves them."""

import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Security
from fastapi.security import APIKeyHeader, HTTPAuthorizationCredentials, HTTPBearer
from fastapi_offline import FastAPIOffline

from webmend.api.keys import ANONYMOUS, ApiKey, ApiKeys
from webmend.api.messages import FetchRequest, FetchResult, Refusal
from webmend.api.service import Service, ServiceRules
from webmend.crawl.guard import is_loopback
from webmend.errors import UsageError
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
    """Authenticate the caller. A server on loopback needs no key until the project has had one."""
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
    app = FastAPIOffline(
        title="webmend", version=version("webmend"), summary=summary, lifespan=lifespan
    )
    app.state.keys, app.state.rules = ApiKeys(project.state), rules

    @app.get("/fetch", responses=REFUSALS)
    def fetch(key: Caller, request: Annotated[FetchRequest, Query()]) -> FetchResult:
        """Fetch a URL. A page that could not be retrieved is still a result: see `outcome`."""
        return service.fetch(key, request)

    @app.post("/fetch", responses=REFUSALS)
    def fetch_by_post(key: Caller, request: FetchRequest) -> FetchResult:
        """Fetch a URL that is given in the request body."""
        return service.fetch(key, request)

    @app.get("/usage")
    def usage(key: Caller, days: Annotated[int, Query(ge=1, le=36500)] = 30) -> dict[str, Any]:
        """Return the requests, attempts and cost of the calling key."""
        return service.usage(key, days)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Report that the server is up. This needs no key and waits for no fetch."""
        return {"status": "ok"}

    return app


def serve(
    project: Project,
    host: str,
    port: int,
    *,
    allowed: Sequence[str],
    key_rate: int,
    host_rate: int,
    ready: Callable[[str], None],
) -> None:
    """Serve until interrupted. `ready` is given the server's address once it listens."""
    rules = ServiceRules(allowed, key_rate, host_rate, public=not is_loopback(host))
    has_key = ApiKeys(project.state).live()
    if rules.public and not has_key:
        fix = "add one with `webmend keys add NAME`, or leave out --host"
        raise UsageError(f"listening on {host} needs an API key", fix)
    project.policy()
    listener, address = listen(host, port)
    with listener:
        # An access log would hold the URLs unscrubbed, and the ledger has every call.
        config = uvicorn.Config(create_app(project, rules), access_log=False, log_level="warning")
        ready(address)
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Return a socket that listens, and its web address."""
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        problem = f"cannot listen on {shown}:{port}: {error.strerror}"
        raise UsageError(problem, "choose another --port or --host") from None
    return listener, f"http://{shown}:{listener.getsockname()[1]}"
