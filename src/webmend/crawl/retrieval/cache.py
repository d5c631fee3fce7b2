"""Scrapy's HTTP cache keeps only pages that pass the page check, and what it serves is marked."""

import logging
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from time import time

from scrapy import Request, Spider
from scrapy.http import Headers, Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from webmend.crawl.reader import PageResult
from webmend.crawl.retrieval.results import CONTEXT, AttemptContext, CacheUse
from webmend.secrets import MASK, scrub_headers

STORAGE = "WEBMEND_CACHE_STORAGE"  # the setting that holds the project's HTTPCACHE_STORAGE
STORED_AT = "cache_timestamp"  # Scrapy's key in the meta of a request that the cache answered


class CheckedStorage:
    """This wraps the project's storage, so that a block page is never served in a page's place."""

    def __init__(self, settings: BaseSettings) -> None:
        self._storage = load_object(settings[STORAGE])(settings)

    def open_spider(self, spider: Spider) -> None:
        self._storage.open_spider(spider)

    def close_spider(self, spider: Spider) -> None:
        self._storage.close_spider(spider)

    def retrieve_response(self, spider: Spider, request: Request) -> Response | None:
        use = _use_of(request)
        if use and not use.reads:
            return None
        key = _key(request, use) if use else request
        response: Response | None = self._storage.retrieve_response(spider, key)
        if response:
            request.meta[STORED_AT] = key.meta.get(STORED_AT) or time()
        return response

    def store_response(self, spider: Spider, request: Request, response: Response) -> None:
        if not (use := _use_of(request)):  # A pipeline is downloading a file.
            self._storage.store_response(spider, request, response)
            return
        kept = response.replace(flags=[flag for flag in response.flags if flag != "cached"])
        for name, value in _scrubbed(response.headers).items():
            if value == MASK:
                kept.headers.pop(name, None)
        use.writes.append(partial(self._storage.store_response, spider, _key(request, use), kept))


def note_use(ctx: AttemptContext, request: Request, result: Response | Request) -> None:
    """Mark the attempt if the cache answered, unless the site has just confirmed the entry."""
    stored_at = request.meta.pop(STORED_AT, None)
    if isinstance(result, Request):
        result.meta.pop(STORED_AT, None)
    elif "cached" in result.flags:  # A project's own cache may set only the flag.
        stored_at = stored_at or time()
    if stored_at and ctx.status != 304:
        ctx.cached_at = datetime.fromtimestamp(stored_at, UTC)


def as_cached(reading: PageResult) -> PageResult:
    items = [replace(item, cached=True) for item in reading.items]
    return replace(reading, visit=replace(reading.visit, cached=True), items=items)


def store(use: CacheUse) -> None:
    """Store a valid page, and the redirects that led to it."""
    try:
        for write in use.writes:
            write()
    except Exception as error:  # A storage may raise anything, and the page is still good.
        logging.getLogger("webmend").warning("The HTTP cache could not store a page: %s", error)


def _use_of(request: Request) -> CacheUse | None:
    ctx: AttemptContext | None = request.meta.get(CONTEXT)
    return ctx.cache if ctx else None


def _key(request: Request, use: CacheUse) -> Request:
    """Return the request without its secrets, since a storage may write all of it to disk.

    A POST's fingerprint stands for its body, also after a redirect: many searches end on one URL.
    """
    body = use.post.fingerprint if use.post else request.body
    return request.replace(headers=_scrubbed(request.headers), body=body)


def _scrubbed(headers: Headers) -> dict[str, str]:
    return scrub_headers(
        {
            name.decode("latin-1"): b",".join(parts).decode("latin-1")
            for name, parts in headers.items()
        }
    )
