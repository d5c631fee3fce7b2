"""This module notes, during a crawl, what a later replay needs to call a callback again."""

import inspect
import os
from functools import partial
from pathlib import Path
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response

from webmend.history.calls import saved
from webmend.secrets import scrub_url

# These keys of `meta` only steer the download, and some hold a proxy's password.
TRANSPORT = ("_", "download_", "proxy", "playwright", "http_", "retry_times")
LONGEST_ATTRIBUTE = 2000  # A longer one is what a crawl has collected, and no setting.
SCRAPYS_OWN = ("crawler", "settings", "state")


def arguments_of(crawler: Crawler) -> dict[str, Any]:
    """Return the spider's arguments. Scrapy keeps them only in the frame that starts the crawl."""
    frame = inspect.currentframe()
    while frame := frame.f_back if frame else None:
        if frame.f_code.co_name in ("crawl", "crawl_async"):
            given = frame.f_locals
            if given.get("self") is crawler:
                return {"args": saved([*given["args"]]), "kwargs": saved(given["kwargs"])}
    return {}


def spider_facts(spider: Spider, root: Path) -> dict[str, Any]:
    """Say where a spider's class is, and what it has come to hold, as from its `start`."""
    kind = type(spider)
    try:
        file = Path(os.path.relpath(Path(inspect.getfile(kind)).resolve(), root)).as_posix()
    except (OSError, TypeError):
        file = ""
    held = {n: v for n, v in vars(spider).items() if n not in SCRAPYS_OWN and n != "_rules"}
    place = {"module": kind.__module__, "class": kind.__qualname__, "file": file}
    copies = ((name, saved(value, name)) for name, value in held.items())
    return place | {"attributes": {n: v for n, v in copies if len(repr(v)) <= LONGEST_ATTRIBUTE}}


def call_facts(request: Request, response: Response) -> dict[str, Any]:
    """Describe one call. This comes before it, since a callback may fill an item in `meta`."""
    callback, keywords = request.callback, request.cb_kwargs
    if isinstance(callback, partial) and not callback.args:
        keywords, callback = callback.keywords | keywords, callback.func
    meta = {k: v for k, v in request.meta.items() if not str(k).startswith(TRANSPORT)}
    return {
        "callback": getattr(callback, "__name__", "?") if callback else None,
        "meta": saved(meta),
        "cb_kwargs": saved(keywords),
        "status": response.status,
        "encoding": getattr(response, "encoding", None),
        "method": request.method,
        "url": scrub_url(request.url),
    }
