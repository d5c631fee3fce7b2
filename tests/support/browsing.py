"""The review pages on a loopback port, and a Chromium that can reach nothing else."""

import threading
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests.support.projects import require
from webmend.api.server import listen
from webmend.crawl.retrieval.browser import QUIET
from webmend.crawl.retrieval.engines import find_browser
from webmend.web.access import AccessRules
from webmend.web.app import create_app

ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
PATIENCE_MS = 300_000  # It only ends a test that hangs.


@contextmanager
def review_pages(project, dagster=None, **rules):
    listener, address = listen("127.0.0.1", 0)
    app = create_app(project.root, AccessRules(**rules), dagster)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", proxy_headers=False))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"{address}/review"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def browser_tab(width=1280, height=800, *, is_another_program=False):
    """Yield a tab. An error in a script of the page fails the test."""
    require(executable := find_browser(), "install Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=[*QUIET, ONLY_LOOPBACK]
        )
        tab, errors = browser.new_page(viewport={"width": width, "height": height}), []
        tab.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
        assert is_another_program or errors == []
