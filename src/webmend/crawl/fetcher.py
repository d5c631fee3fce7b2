"""Fetch single URLs through the same router, page check, politeness and ledger as a crawl."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Self

from scrapy import Request, Spider

from webmend.crawl import reactor
from webmend.crawl.configure import fetch_settings, install
from webmend.crawl.guard import Guard
from webmend.crawl.journal import Journal
from webmend.crawl.posts import KnownPosts
from webmend.crawl.reader import FamilyReader, PageResult
from webmend.crawl.retrieval.engines import BROWSER_HINT, find_browser
from webmend.crawl.retrieval.plan import ANY_SITE, RetrievalPlan
from webmend.crawl.retrieval.results import FILES, Fetched, FetchOptions
from webmend.crawl.retrieval.retriever import Retriever
from webmend.crawl.router import Router
from webmend.crawl.versions import require_current_scrapy
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.page import PageRequest
from webmend.project import Family, Project
from webmend.project.base import suggest
from webmend.project.files import write_atomically
from webmend.project.site import Politeness, Site, host_of
from webmend.project.strategy import Strategy
from webmend.secrets import scrub_url

__all__ = ["Fetched", "Fetcher", "Guard", "find_browser", "site_of"]


class Fetcher:
    """This context manager fetches URLs. Its methods block, and any thread may call them.

    With a `site` it uses that site's engines, strategies, login and rate limits, and stays on its
    hosts; `draft` replaces a site file that is not written yet. `guard` sees every request,
    redirect and browser subrequest. With `trial`, no attempt counts as evidence for routing.
    Without a site, `politeness` sets the pace at each host.
    With `repeats`, the key of a POST that a crawl has sent stands for that request.
    It writes attempts but no run to the ledger, so nothing mistakes it for a crawl.
    """

    def __init__(
        self,
        project: Project,
        site: str | None = None,
        *,
        draft: Site | None = None,
        guard: Guard | None = None,
        trial: bool = False,
        repeats: bool = False,
        politeness: Politeness = ANY_SITE,
    ) -> None:
        require_current_scrapy()
        self.project, self.guard, self.trial = project, guard, trial
        anywhere = RetrievalPlan(politeness=politeness)
        self.plan = RetrievalPlan.load(project, site, draft) if site else anywhere
        # A project's middlewares may add its credentials, which are not for any other URL.
        self._settings = fetch_settings(project if site else None)
        known = repeats and self.plan.site
        self._posts = KnownPosts(project, self.plan.name, known) if known else None
        self.run = f"fetch-{uuid.uuid4().hex[:12]}"
        self._readers: dict[str, FamilyReader] = {}
        self._allowed: dict[str, PageRequest] = {}

    def __enter__(self) -> Self:
        router = Router.load(self.project, self.plan.name)
        self._journal = Journal(Ledger(self.project.state))
        self._retriever = Retriever(
            self.plan, router, self._journal, self.run, self.guard, budgeted=False
        )
        self._tasks: set[asyncio.Future[list[Fetched | None]]] = set()
        reactor.submit(self._open()).result()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            reactor.submit(self._close()).result()
        finally:
            self._journal.close()

    def fetch(
        self, url: str, *, engine: str | None = None, strategy: Strategy | None = None
    ) -> Fetched:
        """Fetch a URL, with only `engine` if given. A `strategy` is a trial of an alternative."""
        deadline = monotonic() + self.plan.politeness.patience
        return self._fetch([url], FetchOptions(engine, strategy=strategy, deadline=deadline))[0]

    def fetch_all(
        self,
        urls: Iterable[str],
        *,
        engine: str | None = None,
        strategy: Strategy | None = None,
    ) -> list[Fetched]:
        """Fetch as many URLs at once as politeness allows, and return the results in order."""
        return self._fetch(urls, FetchOptions(engine, strategy=strategy))

    def fetch_files(self, urls: Iterable[str]) -> list[Fetched]:
        """Fetch files that are no pages, such as style sheets: no page check, and no browser."""
        return self._fetch(urls, FetchOptions(raw=True, family=FILES))

    def allow(self, request: PageRequest) -> str:
        """Return the request's key, which from now on stands for it, even if it is a POST."""
        self._allowed[request.key] = request
        return request.key

    def read(self, fetched: Fetched) -> PageResult | None:
        """Extract the records of a valid page in one of the site's families, storing nothing."""
        page, site = fetched.valid_page, self.plan.site
        if not (page and site and (name := site.family_of(page.url))):
            return None
        if name not in self._readers:
            self._readers[name] = FamilyReader(Family(self.project, self.plan.name, name))
        return self._readers[name].read(page, run=self.run, attempt=fetched.attempts[-1].attempt)

    def _fetch(self, urls: Iterable[str], options: FetchOptions) -> list[Fetched]:
        engine, strategy = options.engine, options.strategy
        for name in [*([engine] if engine else []), *(strategy.engines if strategy else [])]:
            if name not in self.plan.engines:
                raise UsageError(f"there is no engine '{name}'", suggest(name, self.plan.engines))
        options = replace(options, trial=self.trial or strategy is not None)
        urls = list(urls)
        wanted = (
            self._posts.requests_for(urls) if self._posts else {u: PageRequest(u) for u in urls}
        )
        wanted |= {url: self._allowed[url] for url in urls if url in self._allowed}
        requests = [
            (_request(one.url), replace(options, post=one if one.is_post else None))
            for one in map(wanted.get, urls)
            if one
        ]
        results = iter(reactor.submit(self._retrieve(requests)).result())
        closed = Fetched("unknown", "the fetcher was closed")
        unsent = Fetched("unknown", "only a crawl can post this again", refused=True)
        return [(next(results) or closed) if url in wanted else unsent for url in urls]

    async def _open(self) -> None:
        self._crawler = crawler = reactor.crawler_for(_IdleSpider, self._settings)
        install(self._retriever, crawler)
        started = asyncio.get_running_loop().create_future()
        name = self.plan.name or _IdleSpider.name
        self._running = asyncio.create_task(crawler.crawl_async(name=name, started=started))
        await asyncio.wait([started, self._running], return_when=asyncio.FIRST_COMPLETED)
        if self._running.done():
            self._running.result()

    async def _retrieve(self, requests: list[tuple[Request, FetchOptions]]) -> list[Fetched | None]:
        task = asyncio.gather(*(self._retriever.retrieve(*request) for request in requests))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await task

    async def _close(self) -> None:
        self._retriever.stop()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._crawler.stop_async()
        await self._running


class _IdleSpider(Spider):
    """This spider only keeps a crawler running, because Scrapy's downloader needs one."""

    name = "fetch"
    started: asyncio.Future[None]

    async def start(self) -> AsyncIterator[Request]:
        self.started.set_result(None)
        yield await asyncio.Future()


def site_of(project: Project, url: str) -> str | None:
    """Return the site that has a family for the URL, or else one that has its host."""
    sites = project.readable_sites()
    covering = [name for name, site in sites.items() if site.covers(url)]
    return min(covering, key=lambda name: not sites[name].family_of(url), default=None)


def _request(url: str) -> Request:
    with suppress(ValueError):
        if host_of(url):
            return Request(url)
    raise UsageError(f"'{scrub_url(url)}' is not a web address", "write it as https://HOST/PATH")


def fetch_once(
    folder: Path | None, url: str, *, engine: str | None, read: bool, save_to: Path | None
) -> tuple[Fetched, PageResult | None]:
    with _project_or_scratch(folder) as project, Fetcher(project, site_of(project, url)) as fetcher:
        site, chosen = fetcher.plan.site, fetcher.plan.engines.get(engine or "")
        if chosen and chosen.kind == "browser" and not find_browser(chosen.executable):
            raise UsageError("no browser was found", BROWSER_HINT)
        if read and not (site and site.family_of(url)):
            raise UsageError(f"no family matches {scrub_url(url)}", "leave out --record")
        fetched = fetcher.fetch(url, engine=engine)
        reading = fetcher.read(fetched) if read else None
    if save_to and fetched.valid_page:
        try:
            write_atomically(save_to, fetched.valid_page.body)
        except OSError as error:
            fix = "check the path after -o"
            raise UsageError(f"cannot be written: {error.strerror}", fix, save_to) from None
    return fetched, reading


@contextmanager
def _project_or_scratch(folder: Path | None) -> Iterator[Project]:
    with TemporaryDirectory() as scratch:
        try:
            project = Project.find(folder)
        except UsageError:
            if folder:
                raise
            project = Project(Path(scratch))
        yield project
