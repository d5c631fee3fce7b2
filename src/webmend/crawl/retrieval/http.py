"""The http engine is Scrapy's default download handler.

This is the one module that touches private names. Neither Scrapy nor Twisted has a supported way
to trust a further authority, or to set limits on a response's headers.
"""

from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers import DownloadHandlerProtocol
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.ssl import OpenSSLDefaultPaths
from twisted.web._newclient import HTTPClientParser, HTTPParser
from twisted.web.client import BrowserLikePolicyForHTTPS

MAX_HEADER_BYTES, MAX_HEADERS = 2**16, 1000
# The default handler cannot reach an https site through an https proxy. Scrapy warns that this
# one is experimental when it is first needed.
FOR_TLS_PROXIES = "scrapy.core.downloader.handlers._aiohttp.AiohttpDownloadHandler"


class HttpHandler:
    lazy = True

    def __init__(self, crawler: Crawler, ca_bundle: str | None) -> None:
        self.crawler = crawler
        self._default = self._build(crawler.settings["DOWNLOAD_HANDLERS_BASE"]["https"])
        self._for_tls_proxies: DownloadHandlerProtocol | None = None
        if ca_bundle:
            self._default._contextFactory = BrowserLikePolicyForHTTPS(_Authorities(ca_bundle))  # type: ignore[no-untyped-call]
        # Twisted's own limit of 16 KB is below what real sites send, and it has none on the number.
        HTTPClientParser.MAX_LENGTH = MAX_HEADER_BYTES
        HTTPClientParser.headerReceived = _count_header  # type: ignore[method-assign, assignment]

    async def download_request(self, request: Request) -> Response:
        handler: DownloadHandlerProtocol = self._default
        if all(url.startswith("https:") for url in (request.url, request.meta.get("proxy") or "")):
            handler = self._for_tls_proxies = self._for_tls_proxies or self._build(FOR_TLS_PROXIES)
            request.meta["verbatim_url"] = True  # Otherwise it sends `?next=%2Fp` as `?next=/p`.
        return await handler.download_request(request)

    async def close(self) -> None:
        await self._default.close()
        if self._for_tls_proxies:
            await self._for_tls_proxies.close()

    def _build(self, path: str) -> Any:
        return build_from_crawler(load_object(path), self.crawler)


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
