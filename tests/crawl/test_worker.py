import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.crawling import (
    CHALLENGE,
    everything_stored,
    listing,
    product,
    project_for,
    rows,
    shop,
    with_settings,
)
from tests.support.projects import webmend, write
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.history.tables import Attempt, Item, Visit

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)
# The project's check runs wherever a page is read, so it can tell which process that is.
CHECK = """import os
COMMAND = os.getpid()

def check(site, family, record):
    with open("readers", "a") as file:
        print("command" if os.getpid() == COMMAND else os.getpid(), file=file)
"""
THREADED = "from threading import *\nThread(target=Event().wait, daemon=True).start()"


def traced(project, more=""):
    return write(project.root, {"repair/checks.py": CHECK + more})


def readers(project):
    path = project.root / "readers"
    return path.read_text().split() if path.exists() else []


def stored(project):
    """The rows of a crawl, without what differs from one run to the next."""
    pages = {one.attempt: (one.url, one.outcome, one.reason) for one in rows(project, Attempt)}
    return sorted(map(repr, pages.values())), sorted(
        repr(replace(row, time=None, run=None, attempt=pages[row.attempt]))
        for table in (Visit, Item)
        for row in rows(project, table)
    )


@pytest.mark.slow
def test_the_worker_stores_what_a_single_process_stores(tmp_path, serve, monkeypatch):
    site = serve(shop(6))
    site.pages |= {
        "/p/1": product(1, price=""),
        "/p/2": CHALLENGE,
        "/p/3": Reply("", 301, {"Location": "/p/3/"}),
        "/p/3/": Reply(product(3), headers={"ETag": '"a"'}),
        "/p/4": Reply("Gone", 404),
    }
    forked, single = (traced(project_for(tmp_path / name, site)) for name in ("a", "b"))
    webmend(forked, "crawl", "shop", expect=1)
    monkeypatch.chdir(single.root)
    crawl(single, "shop")

    assert set(readers(single)) == {"command"}
    assert len(readers(forked)) == 3 and "command" not in readers(forked)
    assert stored(forked) == stored(single)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("delay", "settings", "forks"),
    [
        (0, "ITEM_PIPELINES = {}", True),
        (0.05, "", False),
        (0, THREADED, False),
    ],
)
def test_only_a_fast_crawl_without_threads_forks(tmp_path, serve, delay, settings, forks):
    project = traced(project_for(tmp_path, serve(shop(2)), politeness=f"delay: {delay}"))
    webmend(with_settings(project, settings), "crawl", "shop")
    assert [name != "command" for name in readers(project)] == [forks] * 2


@pytest.mark.slow
def test_the_crawl_reads_on_by_itself_when_the_worker_dies(tmp_path, serve):
    dying = "    if os.getpid() != COMMAND and record['name'] == 'Stool 5':\n        os._exit(1)\n"
    project = traced(project_for(tmp_path, serve(shop(20))), dying)
    webmend(project, "crawl", "shop")
    assert sorted(item.record["name"] for item in rows(project, Item)) == sorted(
        f"Stool {number}" for number in range(20)
    )
    assert len(set(readers(project))) == 2


@pytest.mark.slow
def test_the_worker_masks_a_secret_that_came_after_the_fork(tmp_path, serve):
    secret = "a1b2c3d4e5f6a7b8c9d0"
    site = serve({f"/p/{secret}": product(1)})
    site.pages["/"] = Reply(listing(f"/p/{secret}"), headers={"Set-Cookie": f"sessionid={secret}"})
    project = traced(project_for(tmp_path, site))
    webmend(project, "crawl", "shop")
    assert readers(project) != ["command"] and len(rows(project, Item)) == 1
    assert secret not in everything_stored(project)


def test_the_worker_ends_with_a_killed_crawl(tmp_path, serve):
    site = serve(shop(2) | {"/p/1": lambda _: time.sleep(20) or product(1)})
    project = traced(project_for(tmp_path, site))
    command = [sys.executable, "-m", "webmend", "crawl", "shop"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while not readers(project) and process.poll() is None:
            time.sleep(0.1)
        assert Path("/proc", *readers(project)).exists()
        process.kill()
        process.communicate(timeout=30)  # The pipe stays open for as long as the worker lives.
