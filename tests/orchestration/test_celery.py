"""The same definitions on Celery, with a real Redis, a real PostgreSQL and two real workers."""

import importlib.util
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import dagster as dg
import pytest

from tests.support.dagster_runs import run_job
from tests.support.fleet import NEW, WARES, add_site, eventually, free_port, shop_pages
from tests.support.projects import require, write
from webmend.crawl.run import crawl
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Item, Run
from webmend.orchestration.server import open_instance

pytestmark = pytest.mark.slow

SITES = [f"shop{number:02}" for number in range(20)]
BROKEN = SITES[:3]
KILLED = BROKEN[0]
PATIENCE = 600


@pytest.fixture
def start():
    """Starts a process in a group of its own, and kills the group after the test."""
    with ExitStack() as stack:

        def started(*command, **options):
            process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
            stack.callback(kill, process)
            return process

        yield started


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture
def redis(start, tmp_path):
    require(shutil.which("redis-server"), "install redis-server")
    require(importlib.util.find_spec("dagster_celery"), "install the celery extra")
    port = free_port()
    start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", cwd=tmp_path)
    return f"redis://127.0.0.1:{port}/0"


@pytest.fixture
def postgres():
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    require(initdb := next(filter(None, found), None), "install PostgreSQL")
    port, user = free_port(), "nobody" if os.getuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments):
            command = [Path(initdb).resolve().with_name("pg_ctl"), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True)

        pg_ctl("init", "-o", "--no-sync --auth=trust --username=webmend --encoding=UTF8")
        pg_ctl("start", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        yield f"postgresql+psycopg2://webmend@127.0.0.1:{port}/postgres"
        pg_ctl("stop", "-m", "immediate")


@pytest.fixture
def instance(project, redis, postgres, tmp_path, monkeypatch):
    """All of the configuration that there is."""
    monkeypatch.setenv("WEBMEND_BROKER", redis)
    monkeypatch.setenv("WEBMEND_STATE", str(tmp_path / "shared"))
    monkeypatch.setenv("WEBMEND_REDELIVER_SECONDS", "60")
    monkeypatch.setenv("DATABASE_URL", postgres)
    settings = "storage: {postgres: {postgres_url: {env: DATABASE_URL}}}"
    write(project.root, {"pipelines/dagster.yaml": settings})
    with open_instance(project) as instance:
        instance.add_dynamic_partitions("sites", SITES)
        yield instance


@pytest.fixture
def pool(instance):
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        yield pool
        # Dagster takes over SIGTERM, so a process that has run a job may outlive that signal.
        for process in set(multiprocessing.active_children()) - others:
            process.kill()


def workers_of(instance, site):
    """Those that took up the site's crawl, in order."""
    [run] = instance.get_runs(dg.RunsFilter(tags={"dagster/partition": site}))
    events = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT)
    facts = [event.dagster_event.engine_event_data.metadata for event in events]
    return [fact["Celery worker"].value for fact in facts if "Celery worker" in fact]


def test_a_killed_worker_loses_no_record_and_doubles_none(project, instance, pool, start, serve):
    def start_worker(name):
        app = ("-m", "celery", "-A", "webmend.orchestration.worker")
        return start(sys.executable, *app, "worker", "-c", 2, "-n", name, cwd=project.root)

    def launch(*arguments):
        return pool.submit(run_job, project.root, instance.get_ref(), *arguments)

    ledger = Ledger(project.state)
    workers = {f"celery@{name}": start_worker(name) for name in ("one", "two")}
    sites = {name: serve(shop_pages()) for name in SITES}
    for name, site in sites.items():
        add_site(project, name, site.url, concurrency=1)
    baselines = [crawl(project, name).run for name in BROKEN]
    for name in BROKEN:
        sites[name].pages |= shop_pages(NEW)
    # Its crawl hangs on one page, until the worker has been killed.
    killed, page = threading.Event(), sites[KILLED].pages["/p/3"]
    sites[KILLED].pages["/p/3"] = lambda _: killed.wait() and page

    crawls = [launch("crawl_site", name) for name in SITES]
    of_cut_crawl = ("site = ? AND run NOT IN ?", KILLED, baselines)
    eventually(lambda: ledger.rows(Item, *of_cut_crawl) or crawls[0].done())
    kill(workers[workers_of(instance, KILLED)[0]])
    killed.set()
    assert [run.state for run in ledger.rows(Run, *of_cut_crawl)] == ["running"]
    for job in crawls:
        job.result(PATIENCE)
    assert set(workers_of(instance, KILLED)) == set(workers)
    for job in [launch("inspect_site", name, ["cases"]) for name in (KILLED, *SITES)]:
        job.result(PATIENCE)

    runs = ledger.rows(Run, "mode = 'crawl' AND run NOT IN ?", baselines)
    assert sorted((run.site, run.state) for run in runs) == [(name, "complete") for name in SITES]
    items = ledger.rows(Item, "run NOT IN ?", baselines)
    records = Counter((item.site, item.record["name"]) for item in items)
    assert records == {(site, ware): 1 for site in SITES for ware in WARES}
    assert sorted(case.site for case in Cases(project.state).all()) == BROKEN
