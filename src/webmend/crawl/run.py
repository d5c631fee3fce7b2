"""Crawl a site from blocking code."""

from collections.abc import Callable, Mapping
from concurrent.futures import wait
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from scrapy.crawler import Crawler

from webmend.crawl import reactor
from webmend.crawl.configure import fetch_settings, has_pipelines, project_settings
from webmend.crawl.guard import Guard
from webmend.crawl.pipelines import counting_logged_errors
from webmend.crawl.session import CrawlOptions, Session
from webmend.crawl.spider import SiteSpider
from webmend.crawl.worker import forked_worker
from webmend.errors import UsageError
from webmend.history.locks import is_running
from webmend.history.tables import Run
from webmend.project import Project
from webmend.secrets import scrub_text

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
    trial_for: Project | None = None,
    guard: Guard | None = None,
    may_fork: bool = False,
) -> Run:
    """Crawl a site once, streaming records to the output. Ctrl-C ends it as an interrupted run.

    A trial in a scratch copy downloads as the real project does, and feeds none of its pipelines.
    A caller that has its process to itself may let the crawl fork a worker.
    """
    settings = fetch_settings(trial_for) if project.scratch else project_settings(project)
    options = CrawlOptions(output, max_pages, max_seconds, resume, refresh, suspect, progress)
    session = Session(project, site, replace(options, piped=has_pipelines(settings), guard=guard))
    crawler = reactor.crawler_for(SiteSpider, settings)
    # The fork comes before the session begins, so that the child has none of its files or locks.
    with forked_worker(session.site, session.readers) if may_fork else nullcontext() as worker:
        session.begin(arguments, worker)
        return _run(crawler, session)


def _run(crawler: Crawler, session: Session) -> Run:
    try:
        crawling = reactor.submit(_crawl(crawler, session))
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


async def _crawl(crawler: Crawler, session: Session) -> None:
    try:
        with counting_logged_errors(crawler):
            await crawler.crawl_async(name=session.name, session=session)
    except (Exception, SystemExit) as error:  # A component could not be built or opened.
        problem = scrub_text(f"Scrapy could not start: {type(error).__name__}: {error}")
        session.ending = "failed", problem
        raise UsageError(problem, "check the project's Scrapy settings and components") from error


async def _interrupt(session: Session) -> None:
    session.stop("interrupted", "stopped by a signal")
