"""The http engine is Scrapy's default download handler.

This is the one module that touches private names. Neither Scrapy nor Twisted has a supported way
to trust a further authority, to set limits on a response's headers, or to choose the address that a
handler connects to.
"""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers import DownloadHandlerProtocol, http11
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import inlineCallbacks
from twisted.internet.endpoints import HostnameEndpoint, wrapClientTLS
from twisted.internet.error import ConnectError, ConnectionClosed
from twisted.internet.ssl import OpenSSLDefaultPaths
from twisted.internet.threads import deferToThread
from twisted.web._newclient import HTTPClientParser, HTTPParser
from twisted.web.client import (
    BrowserLikePolicyForHTTPS,
    RequestTransmissionFailed,
    ResponseNeverReceived,
)

from webmend.crawl.guard import NEXT_ADDRESS_AFTER, Guard

MAX_HEADER_BYTES, MAX_HEADERS = 2**16, 1000
# The default handler cannot reach an https site through an https proxy. Scrapy warns that this
# one is experimental when it is first needed.
FOR_TLS_PROXIES = "scrapy.core.downloader.handlers._aiohttp.AiohttpDownloadHandler"


class HttpHandler:
    lazy = True

    def __init__(self, crawler: Crawler, ca_bundle: str | None, guard: Guard | None) -> None:
        self.crawler, self.ca_bundle, self.guard = crawler, ca_bundle, guard
        self._default = self._new_default()
        self._for_tls_proxies: DownloadHandlerProtocol | None = None
        # Twisted's own limit of 16 KB is below what real sites send, and it has none on the number.
        HTTPClientParser.MAX_LENGTH = MAX_HEADER_BYTES
        HTTPClientParser.headerReceived = _count_header  # type: ignore[method-assign]

    async def download_request(self, request: Request) -> Response:
        if all(url.startswith("https:") for url in (request.url, request.meta.get("proxy") or "")):
            return await self._through_tls_proxy(request)
        try:
            return await self._default.download_request(request)
        except Exception as error:
            if request.method != "POST" or not _was_closed_unanswered(error):
                raise
        # A server may close a kept connection at any time. Twisted then repeats only a GET.
        unpooled = self._new_default()
        try:
            return await unpooled.download_request(request)
        finally:
            await unpooled.close()

    async def close(self) -> None:
        await self._default.close()
        if self._for_tls_proxies:
            await self._for_tls_proxies.close()

    def _new_default(self) -> DownloadHandlerProtocol:
        handler = self._build(self.crawler.settings["DOWNLOAD_HANDLERS_BASE"]["https"])
        if self.ca_bundle:
            policy = BrowserLikePolicyForHTTPS(_Authorities(self.ca_bundle))  # type: ignore[no-untyped-call]
            handler._contextFactory = policy  # type: ignore[attr-defined]
        if self.guard:
            _connect_by(self.guard, handler)
        return handler

    async def _through_tls_proxy(self, request: Request) -> Response:
        self._for_tls_proxies = self._for_tls_proxies or self._build(FOR_TLS_PROXIES)
        request.meta["verbatim_url"] = True  # Otherwise it sends `?next=%2Fp` as `?next=/p`.
        return await self._for_tls_proxies.download_request(request)

    def _build(self, path: str) -> DownloadHandlerProtocol:
        handler: DownloadHandlerProtocol = build_from_crawler(load_object(path), self.crawler)
        return handler


def _connect_by(guard: Guard, handler: Any) -> None:
    """Give each of a handler's direct connections a CheckedEndpoint."""
    pool, unguarded = handler._pool, handler._pool.getConnection

    def connection(key: tuple[Any, ...], endpoint: Any) -> Any:
        if key[0] == b"http-proxy" or isinstance(endpoint, http11._TunnelingTCP4ClientEndpoint):
            return unguarded(key, endpoint)
        scheme, host, port, *_, bind = key
        checked: Any = CheckedEndpoint(guard, host.decode(), port, bind)
        if scheme == b"https":
            checked = wrapClientTLS(handler._contextFactory.creatorForNetloc(host, port), checked)
        return unguarded(key, checked)

    pool.getConnection = connection


@dataclass
class CheckedEndpoint:
    """This connects to the very addresses that the guard has checked, without a second look-up."""

    guard: Guard
    host: str
    port: int
    bind: tuple[str, int] | None

    @inlineCallbacks
    def connect(self, factory: Any) -> Generator[Any, Any, Any]:
        from twisted.internet import reactor

        *others, last = yield deferToThread(self.guard.addresses, self.host, self.port)
        to = partial(HostnameEndpoint, reactor, port=self.port, bindAddress=self.bind)
        for address in others:
            with suppress(ConnectError):
                return (yield to(address, timeout=NEXT_ADDRESS_AFTER).connect(factory))
        return (yield to(last).connect(factory))


def _was_closed_unanswered(error: Exception) -> bool:
    cause = error.__cause__ or error
    if not isinstance(cause, ResponseNeverReceived | RequestTransmissionFailed):
        return False
    return all(reason.check(ConnectionClosed) for reason in cause.reasons)


class _Authorities(OpenSSLDefaultPaths):
    """These are the system's authorities, and those in a PEM file."""

    def __init__(self, bundle: str) -> None:
        self.bundle = bundle

    def _addCACertsToContext(self, context: Any) -> None:
        context.set_default_verify_paths()
        context.load_verify_locations(self.bundle)


def _count_header(parser: Any, name: bytes, value: bytes) -> None:
    parser.header_count = getattr(parser, "header_count", 0) + 1
    if parser.header_count > MAX_HEADERS:
        raise ValueError(f"the response has more than {MAX_HEADERS} headers")
    HTTPParser.headerReceived(parser, name, value)  # type: ignore[no-untyped-call]
