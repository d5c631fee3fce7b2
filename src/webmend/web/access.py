"""The guard in front of the review pages and Dagster: which host, from which page, and who."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from webmend.api.keys import ApiKeys
from webmend.crawl.guard import is_loopback
from webmend.errors import UsageError
from webmend.orchestration.attribution import REVIEWER_HEADER
from webmend.project import Project
from webmend.review.markdown import one_line
from webmend.web.rendering import ROOT

COOKIE = "webmend_key"
SIGN_IN = f"{ROOT}/sign-in"
LOOPBACK = ("127.0.0.0/8", "::1")
LONGEST_NAME = 100


@dataclass(frozen=True)
class AccessRules:
    host: str = "127.0.0.1"
    server_names: Sequence[str] = ()
    user_header: str | None = None
    proxies: Sequence[str] = ()  # addresses or networks
    allowed: Sequence[str] = ()  # the private addresses that a new site may have

    @property
    def is_public(self) -> bool:
        """A server name or a proxy brings others to a loopback address too."""
        return not is_loopback(self.host) or bool(self.server_names or self.user_header)

    def check(self, project: Project) -> None:
        for proxy in self.proxies:
            try:
                ip_network(proxy, strict=False)
            except ValueError:
                fix = "write an address or a network, such as 10.0.0.5 or 10.0.0.0/24"
                raise UsageError(f"--proxy {proxy} is no address", fix) from None
        if self.proxies and not self.user_header:
            raise UsageError("--proxy needs --user-header", "name the header that the proxy sets")
        has_key = ApiKeys(project.state, for_review=True).live()
        if self.is_public and not (has_key or self.user_header):
            fix = "add one with `webmend keys add NAME --review`, or give a proxy's --user-header"
            raise UsageError("beyond this machine, the review pages need a key", fix)

    def serves(self, host: str) -> bool:
        """Another name could be one that an attacker's DNS points here. An address cannot."""
        with suppress(ValueError):
            return ip_address(host).is_loopback or self.is_public
        names = (urlsplit(f"//{name.rpartition('//')[2]}").hostname for name in self.server_names)
        return host in ("localhost", self.host.lower(), *names)

    def trusts(self, client: str) -> bool:
        with suppress(ValueError):
            networks = (ip_network(one, strict=False) for one in self.proxies or LOOPBACK)
            return any(ip_address(client) in network for network in networks)
        return False


@dataclass(frozen=True)
class AccessGuard:
    app: ASGIApp
    rules: AccessRules
    keys: ApiKeys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        name = self._reviewer(request) if self.rules.is_public else None
        if refusal := self._refusal(request, name):
            answer = WebSocketClose(1008) if scope["type"] == "websocket" else refusal
            return await answer(scope, receive, send)
        headers = MutableHeaders(scope=scope)
        del headers[REVIEWER_HEADER]
        if name:
            headers[REVIEWER_HEADER] = urlencode({"name": name})
        return await self.app(scope, receive, send)

    def _refusal(self, request: HTTPConnection, name: str | None) -> Response | None:
        if not self.rules.serves(_host(request.headers.get("host", ""))):
            why = "This server does not answer to that name. Start it with --server-name NAME."
            return PlainTextResponse(why, 421)
        if _is_foreign(request):
            return PlainTextResponse("A request from another site's page is refused.", 403)
        path = request.scope["path"]
        if (
            name
            or not self.rules.is_public
            or path == SIGN_IN
            or path.startswith(f"{ROOT}/static/")
        ):
            return None
        if request.scope.get("method") == "GET" and "html" in request.headers.get("accept", ""):
            wanted = f"{path}?{request.url.query}".removesuffix("?")
            return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': wanted})}", 303)
        why = "Sign in, or send a key as `Authorization: Bearer KEY`."
        return PlainTextResponse(why, 401, {"WWW-Authenticate": "Bearer"})

    def _reviewer(self, request: HTTPConnection) -> str | None:
        header, client = self.rules.user_header, request.client
        if header and client and self.rules.trusts(client.host):
            # With two values, one came from the browser and the proxy has only added its own.
            names = [name for name in request.headers.getlist(header) if name.strip()]
            if len(names) == 1:
                return one_line(names[0].encode("latin-1").decode(errors="replace"), LONGEST_NAME)
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        keys = map(self.keys.holder, filter(None, (bearer, request.cookies.get(COOKIE))))
        return next((key.name for key in keys if key), None)


def _host(header: str) -> str:
    with suppress(ValueError):
        return "" if "@" in header else urlsplit(f"//{header}").hostname or ""
    return ""


def _is_foreign(request: HTTPConnection) -> bool:
    """Tell whether another site's page sent this. It may only link to a page here."""
    headers, scope = request.headers, request.scope
    # Dagster runs a mutation that comes in a GET's query too.
    is_a_query = scope["path"].rstrip("/").endswith("/graphql") and bool(scope["query_string"])
    only_reads = scope.get("method") in ("GET", "HEAD") and not is_a_query
    if site := headers.get("sec-fetch-site"):
        is_a_link = only_reads and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not is_a_link
    # Browsers send that header only to HTTPS and to loopback, and never for a WebSocket.
    if origin := headers.get("origin"):
        return origin.partition("://")[2].lower() != headers.get("host", "").lower()
    # A program has no cookie. It posts its queries, since a GET could be any page's picture.
    return not only_reads and ("cookie" in headers or scope.get("method") in ("GET", "HEAD"))
