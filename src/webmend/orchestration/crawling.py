"""Run a crawl as a step: in its own process, one at a time for a site, and safe to repeat."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TypeGuard

import dagster as dg

from webmend.crawl.run import is_running
from webmend.crawl.starts import Starts
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Run
from webmend.project import Project

Log = Callable[[str], None]


def crawl_since(
    project: Project, site: str, asked: datetime, log: Log, given: Mapping[str, str] | None = None
) -> Run:
    """Return a crawl that ended after `asked`, so that a step delivered twice crawls once."""
    if not project.site_path(site).exists():
        return _crawl_spider(project, site, asked, log, given or {})
    wanted = Starts.of(project, site, project.site(site), given).arguments
    with lock(project.state, f"step-crawl-{site}"):
        _wait_for_other_crawl(project, site, log)
        last = _last_run(project, site)
        is_recent = last is not None and last.time >= asked
        is_wanted = last is not None and last.arguments == wanted
        if is_wanted and _has_ended_since(last, asked):
            log(f"Run {last.run} has just crawled {site}.")
            return last
        # With the lock free, "running" means that its process died.
        resume = is_recent or (last is not None and last.state == "running")
        options = ["--resume"] if resume and (is_wanted or not given) else []
        options += [f"--arg={name}={value}" for name, value in (given or {}).items()]
        last_lines = _spawn(project, ["webmend", "crawl", site, *options], log)
        run = _last_run(project, site)
    if not _has_ended_since(run, asked):
        raise dg.Failure(f"The crawl of {site} did not reach its end:\n{last_lines}")
    return run


def _crawl_spider(
    project: Project, site: str, asked: datetime, log: Log, given: Mapping[str, str]
) -> Run:
    """Run a Python spider as its project always does, with its own settings and pipelines."""
    with lock(project.state, f"step-crawl-{site}"):
        last = _last_run(project, site)
        if not given and _has_ended_since(last, asked):
            log(f"Run {last.run} has just crawled {site}.")
            return last
        options = [part for name, value in given.items() for part in ("-a", f"{name}={value}")]
        last_lines = _spawn(project, ["scrapy", "crawl", site, "-L", "INFO", *options], log)
        run = _last_run(project, site)
    if not _has_ended_since(run, asked):
        problem = f"`scrapy crawl {site}` left no finished run. Is webmend.Addon in its ADDONS?"
        raise dg.Failure(f"{problem}\n{last_lines}")
    return run


def _has_ended_since(run: Run | None, moment: datetime) -> TypeGuard[Run]:
    return run is not None and run.time >= moment and run.state not in ("running", "interrupted")


def _last_run(project: Project, site: str) -> Run | None:
    runs = Ledger(project.state).rows(Run, "site = ? AND mode = 'crawl'", site)
    return runs[-1] if runs else None


def _wait_for_other_crawl(project: Project, site: str, log: Log) -> None:
    if is_running(project, site):
        log(f"{site} is being crawled already. Waiting for that crawl.")
    while is_running(project, site):
        time.sleep(1)


def _spawn(project: Project, command: list[str], log: Log) -> str:
    """Log each line as it comes, and return the last few."""
    with _start(project, command) as process:
        lines: list[str] = []
        try:
            for line in process.stdout or ():
                log(line.rstrip())
                lines = [*lines[-2:], line]
        except BaseException:  # The run was cancelled, so let the crawl shut down cleanly.
            process.terminate()
            process.communicate()
            raise
    return "".join(lines)


def _start(project: Project, command: list[str]) -> subprocess.Popen[str]:
    """Start a crawl with SIGINT blocked: the step forwards Ctrl-C, and a second signal aborts."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return subprocess.Popen(
            [sys.executable, "-u", "-m", *command],
            cwd=project.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
