"""Serve the review pages and Dagster on one address, behind one guard."""

import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

import uvicorn

from webmend.api.server import listen
from webmend.orchestration.server import running
from webmend.project import Project
from webmend.web.access import AccessRules
from webmend.web.app import create_app
from webmend.web.rendering import ROOT

GRACE = 3  # seconds for open requests to end


def serve(project: Project, rules: AccessRules, port: int, say: Callable[[str], None]) -> None:
    """Serve until Ctrl-C, and return once every process that it started has ended."""
    rules.check(project)
    listener, address = listen(rules.host, port)
    print("Starting the review pages and Dagster. Ctrl-C stops them.", file=sys.stderr)
    with suppress(KeyboardInterrupt), listener, running(project) as dagster:
        config = uvicorn.Config(
            create_app(project.root, rules, dagster.app()),
            log_level="error",
            access_log=False,
            proxy_headers=False,  # The guard needs the address that really connected.
            timeout_graceful_shutdown=GRACE,
        )
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        say(f"{address}{ROOT}/")
        try:
            while thread.is_alive():
                dagster.watch()
        finally:
            server.should_exit = True
            thread.join(GRACE + 1)
