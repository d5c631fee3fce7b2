"""Dagster's web server and daemon for one project, from start to Ctrl-C."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from filelock import Timeout

from webmend.errors import UsageError
from webmend.history.locks import lock
from webmend.orchestration.executor import executor
from webmend.orchestration.instance import fail_abandoned_runs, open_instance
from webmend.orchestration.partitions import LOCATION, OVERVIEW
from webmend.project import Project

GRACE = 30  # seconds for crawls to end in good order
RELOAD = f"""mutation {{
    reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }}
}}"""


def serve(project: Project, host: str, port: int, say: Callable[[str], None]) -> None:
    """Returns after Ctrl-C, once every process that it started has ended."""
    executor()
    _insist_on_free_port(host, port)
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    with suppress(KeyboardInterrupt), _alone(project), open_instance(project) as instance:
        fail_abandoned_runs(instance)
        loaded = _site_files(project)
        with _dagster(Path(instance.root_directory), host, port) as process:
            while not _ask(url, "{ version }"):
                _pause(process)
            say(f"{url}{OVERVIEW}")
            while True:
                _pause(process)
                # Dagster reads schedules when it loads the definitions, and only then.
                if (files := _site_files(project)) != loaded and _ask(url, RELOAD):
                    loaded = files


@contextmanager
def _alone(project: Project) -> Iterator[None]:
    """Two daemons would each start every crawl."""
    try:
        held = lock(project.state, "ui").acquire(blocking=False)
    except Timeout:
        raise UsageError(
            "this project's UI is running already", "use that one, or stop it"
        ) from None
    with held:
        yield


@contextmanager
def _dagster(home: Path, host: str, port: int) -> Iterator[subprocess.Popen[bytes]]:
    options = ["-w", "workspace.yaml", "-h", host, "-p", str(port), "--log-level", "error"]
    process = subprocess.Popen(
        [sys.executable, "-m", "dagster", "dev", *options],
        cwd=home,
        env={"PYTHONWARNINGS": "ignore", **os.environ, "DAGSTER_HOME": str(home)},
        stdout=sys.stderr,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        _stop_group(process)


def _stop_group(process: subprocess.Popen[bytes]) -> None:
    """Runs and crawls are in the group too. A second Ctrl-C does not wait for them."""
    deadline = time.monotonic() + GRACE
    with suppress(ProcessLookupError):
        try:
            os.killpg(process.pid, signal.SIGINT)
            while time.monotonic() < deadline:
                time.sleep(0.2)
                process.poll()
                os.killpg(process.pid, 0)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _pause(process: subprocess.Popen[bytes]) -> None:
    time.sleep(1)
    if process.poll() is not None:
        raise UsageError("Dagster has stopped", "see its messages above")


def _ask(url: str, query: str) -> bool:
    try:
        reply = httpx2.post(f"{url}/graphql", json={"query": query}, timeout=120, trust_env=False)
    except httpx2.HTTPError:
        return False
    return reply.is_success


def _site_files(project: Project) -> dict[str, float]:
    times = {}
    for site in project.site_names():
        with suppress(FileNotFoundError):
            times[site] = project.site_path(site).stat().st_mtime
    return times


def _insist_on_free_port(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        problem = f"cannot listen on {host}:{port}: {error.strerror}"
        raise UsageError(problem, "pass another --port or --host") from None
