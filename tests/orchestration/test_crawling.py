import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.crawling import product
from tests.support.fleet import WARES, add_site, shop_pages
from tests.support.projects import write
from webmend.crawl.run import is_running
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Run, now
from webmend.orchestration.crawling import crawl_since

# Dagster hands an interruption to its step a little later. Here SIGTERM stands for that.
STEP = """
import signal, sys
from pathlib import Path
from webmend.history.tables import now
from webmend.orchestration.crawling import crawl_since
from webmend.project import Project

signal.signal(signal.SIGINT, lambda *_: None)
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
crawl_since(Project(Path(sys.argv[1])), "shop", now(), print)
"""


@pytest.mark.slow
def test_two_steps_at_once_finish_the_crawl_that_died_and_crawl_no_more(project, serve):
    site = serve(shop_pages())
    add_site(project, "shop", site.url)
    Ledger(project.state).add(Run(run="died", site="shop", started=now()))
    asked, lines = now(), []

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: crawl_since(project, "shop", asked, lines.append), "ab"))

    assert [(run.run, run.state, run.records) for run in runs] == [
        ("died", "complete", len(WARES))
    ] * 2
    assert site.paths.count("/p/0") == 1
    assert "Healthy." in lines


@pytest.mark.slow
def test_ctrl_c_reaches_a_crawl_once_and_it_ends_as_interrupted(project, serve):
    site, asked, ended = serve(shop_pages()), threading.Event(), threading.Event()
    site.pages["/p/0"] = lambda _: asked.set() or (ended.wait(60) and "")
    add_site(project, "shop", site.url, concurrency=1)

    command = [sys.executable, "-c", STEP, project.root]
    with subprocess.Popen(command, start_new_session=True) as step:
        assert asked.wait(120)
        os.killpg(step.pid, signal.SIGINT)
        time.sleep(2)
        was_running = is_running(project, "shop")
        step.terminate()
    ended.set()

    assert was_running
    assert [run.state for run in Ledger(project.state).rows(Run)] == ["interrupted"]


@pytest.mark.slow
def test_a_step_does_not_take_the_result_of_a_crawl_with_other_arguments(project, serve):
    site = serve({"*": product(1)})
    starts = f"args: {{n: 1}}\nstart_requests: {{url: '{site.url}/p/{{n}}'}}\n"
    write(project.root, {"spiders/x.yaml": starts + "families: {all: {match: ^/}}"})
    asked = now()
    runs = [crawl_since(project, "x", asked, print, given) for given in ({"n": "7"}, {}, {})]
    assert [run.arguments["n"] for run in runs] == ["7", "1", "1"]
    assert [path for path in site.paths if path.startswith("/p/")] == ["/p/7", "/p/1"]


def test_a_broken_site_file_fails_its_own_step_with_the_fix(project):
    write(project.root, {"spiders/bad.yaml": "start_urls: ["})
    with pytest.raises(UsageError, match=r"bad\.yaml:2"):
        crawl_since(project, "bad", now(), print)
