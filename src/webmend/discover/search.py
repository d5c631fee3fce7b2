"""Ask SearXNG or SerpApi for addresses, one page of results for each query."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from webmend.errors import UsageError
from webmend.project.search import SearchSettings
from webmend.review.markdown import one_line
from webmend.secrets import scrub_text

CHECK_THE_URL = "check the search service's kind and url in repair/policy.yaml"
SEARXNG_FIXES = {
    403: "add json to search.formats in the instance's settings.yml",
    429: "its limiter refuses programs; add this machine to pass_ip in its limiter.toml",
}


class SearchError(Exception):
    """The service gave no results this time, through no fault of the settings."""


@dataclass(frozen=True)
class ResultPage:
    urls: list[str]
    next: int | None  # the service's own number for the next page, if there may be one
    warning: str = ""


@dataclass
class SearchResults:
    urls: list[str] = field(default_factory=list)  # the best first
    queries: int = 0
    warnings: list[str] = field(default_factory=list)


def search(settings: SearchSettings, query: str, max_queries: int) -> SearchResults:
    """Page through the results. A failure is raised only if there are none to go on with."""
    ask, position = SERVICES[settings.kind]
    found = SearchResults()
    while found.queries < max_queries:
        found.queries += 1
        try:
            page = ask(settings, query, position)
        except (SearchError, UsageError) as error:
            if not found.urls:
                raise
            found.warnings.append(f"going on with the results so far: {one_line(error, 400)}")
            break
        new = [url for url in dict.fromkeys(page.urls) if url not in found.urls]
        found.urls += new
        if page.warning and page.warning not in found.warnings:
            found.warnings.append(page.warning)
        if not new or page.next is None:
            break
        position = page.next
    return found


class _SearchReply(BaseModel):
    """Both services explain a refusal under this key."""

    error: str = ""


class _SearxngResult(BaseModel):
    url: str | None = None


class _SearxngReply(_SearchReply):
    results: list[_SearxngResult]
    unresponsive_engines: list[tuple[str, str]] = []


def _searxng(settings: SearchSettings, query: str, number: int) -> ResultPage:
    parameters = {"q": query, "format": "json", "pageno": str(number)}
    reply = _get(settings, "/search", parameters, _SearxngReply, SEARXNG_FIXES)
    failed = ", ".join(f"{engine} ({why})" for engine, why in reply.unresponsive_engines)
    warning = failed and _quoted(f"some of SearXNG's engines gave no answer: {failed}")
    if warning and not reply.results:  # Only this tells an outage from a query with no results.
        raise SearchError(warning)
    return ResultPage([one.url for one in reply.results if one.url], number + 1, warning)


class _SerpApiResult(BaseModel):
    link: str | None = None


class _SerpApiMetadata(BaseModel):
    status: str


class _SerpApiPaging(BaseModel):
    next: str = ""


class _SerpApiReply(_SearchReply):
    search_metadata: _SerpApiMetadata
    organic_results: list[_SerpApiResult] = []
    serpapi_pagination: _SerpApiPaging = _SerpApiPaging()


def _serpapi(settings: SearchSettings, query: str, start: int) -> ResultPage:
    fix = f"export {settings.key_env} with your key from https://serpapi.com/manage-api-key"
    # Any other character would be escaped in the URL, where masking could miss it.
    if not re.fullmatch(r"[\w-]+", key := settings.key(), re.A):
        raise UsageError(f"{settings.key_env} holds no key", fix)
    parameters = {"engine": "google", "q": query, "start": str(start), "api_key": key}
    reply = _get(settings, "/search.json", parameters, _SerpApiReply, {401: fix, 403: fix})
    # A search with no results has an `error` too, but counts as a success.
    if (status := reply.search_metadata.status) != "Success":
        raise SearchError(_quoted(f"SerpApi's search ended as {status}: {reply.error}"))
    # Only the offset is taken from the next page's address, so the key goes nowhere else.
    offset = re.search(r"[?&]start=(\d{1,9})", reply.serpapi_pagination.next)
    urls = [one.link for one in reply.organic_results if one.link]
    return ResultPage(urls, int(offset[1]) if offset else None)


# Each service has its function, and the number by which it knows the first page.
SERVICES: dict[str, tuple[Callable[[SearchSettings, str, int], ResultPage], int]] = {
    "searxng": (_searxng, 1),
    "serpapi": (_serpapi, 0),
}
Shape = TypeVar("Shape", bound=_SearchReply)


def _get(
    settings: SearchSettings,
    path: str,
    parameters: dict[str, str],
    shape: type[Shape],
    fixes: dict[int, str],
) -> Shape:
    """Send one query. Redirects are not followed, since the key is in the address."""
    try:
        response = httpx2.get(
            settings.url + path,
            params=parameters,
            headers={"User-Agent": "webmend"},
            timeout=settings.timeout,
        )
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise SearchError(_quoted(f"no answer from {settings.url}: {error}")) from None
    if response.is_success:
        if reply := _parsed(response, shape):
            return reply
        raise UsageError(f"{settings.url} did not answer as {settings.kind} does", CHECK_THE_URL)
    status, refusal = response.status_code, _parsed(response, _SearchReply)
    problem = _quoted(f"{settings.url} gave {status} {refusal.error if refusal else ''}")
    if status not in fixes and (status == 429 or status >= 500):
        raise SearchError(problem)
    raise UsageError(problem, fixes.get(status, CHECK_THE_URL))


def _parsed(response: httpx2.Response, shape: type[Shape]) -> Shape | None:
    try:
        return shape.model_validate_json(response.content)
    except ValidationError:
        return None


def _quoted(message: str) -> str:
    """Make a message safe to print that quotes the service, which may repeat the key."""
    return one_line(scrub_text(message), 400)
