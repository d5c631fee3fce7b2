"""Two of Scrapy's downloader middlewares are extended, and take the originals' places."""

import html
from contextlib import suppress

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.downloadermiddlewares.redirect import MetaRefreshMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response

from webmend.crawl.retrieval.results import too_large
from webmend.crawl.versions import CUT_SHORT
from webmend.page.limits import MAX_PAGE_BYTES


class RefreshMiddleware(MetaRefreshMiddleware):
    """This follows a Refresh header as it does the tag, and leaves a page that reloads itself."""

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        sources = []
        if header := response.headers.get("Refresh"):
            content = html.escape(header.decode(errors="replace"))
            tag = f'<meta http-equiv="refresh" content="{content}">'
            sources.append(HtmlResponse(response.url, body=tag, encoding="utf-8"))
        # Scrapy would decode the whole of every page to look for the tag.
        if isinstance(response, HtmlResponse) and b"refresh" in response.body[:4096].lower():
            sources.append(response)
        for source in sources:
            with suppress(ValueError):  # It names no web address.
                result = super().process_response(request, source)
                if isinstance(result, Request) and result.url not in (request.url, response.url):
                    return result
        return response


class DecompressionMiddleware(HttpCompressionMiddleware):
    """This tells a body that is too large from one that is damaged, and so is worth a retry."""

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        try:
            return super().process_response(request, response)
        except IgnoreRequest:
            limit = request.meta.get("download_maxsize", MAX_PAGE_BYTES)
            raise too_large(limit, "once it is decompressed") from None
        except Exception as error:  # Each codec has its own exception class.
            raise CUT_SHORT(f"it cannot be decompressed: {error}") from None


REPLACED = {
    MetaRefreshMiddleware: RefreshMiddleware,
    HttpCompressionMiddleware: DecompressionMiddleware,
}
