"""Crawl a site from blocking code."""

from collections.abc import Callable, Mapping
from concurrent.futures import wait
from pathlib import Path

from webmend.crawl import reactor
from webmend.crawl.session import CrawlOptions, Session
from webmend.crawl.spider import SiteSpider
from webmend.history.locks import is_running
from webmend.history.tables import Run
from webmend.project import Project

__all__ = ["crawl", "is_running"]


def crawl(
    project: Project,
    site: str,
    *,
    output: Path | None = None,
    arguments: Mapping[str, str] | None = None,
    max_pages: int | None = None,
    max_seconds: float | None = None,
    resume: bool = False,
    refresh: bool = False,
    suspect: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Run:
    """Crawl a site once, streaming records to the output. Ctrl-C ends it as an interrupted run."""
    options = CrawlOptions(output, max_pages, max_seconds, resume, refresh, suspect, progress)
    session = Session(project, site, options)
    session.begin(arguments)
    try:
        crawling = reactor.submit(reactor.crawler_for(SiteSpider).crawl_async(session=session))
        try:
            crawling.result()
        except KeyboardInterrupt:
            reactor.submit(_interrupt(session))
            wait([crawling])
    except BaseException as error:
        session.ending = session.ending or ("failed", type(error).__name__)
        raise
    finally:
        run = session.end()
    return run


async def _interrupt(session: Session) -> None:
    session.stop("interrupted", "stopped by a signal")
