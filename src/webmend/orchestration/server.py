"""Set up a project's Dagster instance, and run its web server and daemon."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
import httpx2
import yaml
from filelock import Timeout

from webmend.errors import UsageError
from webmend.history.locks import lock
from webmend.orchestration.executor import executor
from webmend.orchestration.partitions import LOCATION, OVERVIEW
from webmend.project import Project
from webmend.project.files import write_atomically

SETTINGS: dict[str, Any] = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    "python_logs": {"python_log_level": "INFO"},
    "concurrency": {
        "runs": {
            "max_concurrent_runs": 8,
            # Long crawls must leave room for repairs and approvals.
            "tag_concurrency_limits": [{"key": "webmend/work", "value": "crawl", "limit": 4}],
        }
    },
    "run_retries": {"enabled": True},
    "retention": {"sensor": {"purge_after_days": 7}, "schedule": {"purge_after_days": 90}},
}
GRACE = 30  # seconds for crawls to shut down cleanly
RELOAD = f"""mutation {{
    reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }}
}}"""


def prepare_home(project: Project) -> Path:
    """Rewrite Dagster's home. Top-level keys of `pipelines/dagster.yaml` replace webmend's."""
    home, code = project.state / "dagster", project.root / "pipelines" / "definitions.py"
    if not code.exists():
        raise UsageError("is missing", "copy it from a project made by `webmend init`", code)
    location = {
        "relative_path": str(code),
        "location_name": LOCATION,
        "working_directory": str(code.parent),
    }
    files = {
        "dagster.yaml": SETTINGS | _own_settings(code.with_name("dagster.yaml")),
        "workspace.yaml": {"load_from": [{"python_file": location}]},
    }
    for name, content in files.items():
        write_atomically(home / name, yaml.safe_dump(content).encode())
    return home


def open_instance(project: Project) -> dg.DagsterInstance:
    try:
        return dg.DagsterInstance.from_config(str(prepare_home(project)))
    except dg.DagsterError as error:
        path = project.root / "pipelines" / "dagster.yaml"
        raise UsageError(str(error), "see Dagster's reference for dagster.yaml", path) from None


def fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """Fail the runs that died with their machine, or they would hold queue places for ever."""
    status = dg.DagsterRunStatus
    statuses = [status.STARTING, status.STARTED, status.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=statuses)):
        instance.report_run_failed(run, "Dagster was stopped while this ran.")


def _own_settings(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) if path.exists() else None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise UsageError("is not valid YAML", "correct it", path, mark and mark.line + 1) from None
    if not isinstance(settings, dict | None):
        raise UsageError("holds no settings", "write keys such as `storage:`", path, 1)
    return settings or {}


def serve(project: Project, host: str, port: int, say: Callable[[str], None]) -> None:
    """Serve until Ctrl-C, and return once every process that it started has ended."""
    executor()
    _require_free_port(host, port)
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    with suppress(KeyboardInterrupt), _ui_lock(project), open_instance(project) as instance:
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
def _ui_lock(project: Project) -> Iterator[None]:
    """Hold the project's UI lock, since two daemons would each start every crawl."""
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
    """Stop Dagster with its runs and crawls. A second Ctrl-C does not wait for them."""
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
    with suppress(FileNotFoundError):  # It has the schedules of Python spiders.
        times[project.policy_path.name] = project.policy_path.stat().st_mtime
    return times


def _require_free_port(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        problem = f"cannot listen on {host}:{port}: {error.strerror}"
        raise UsageError(problem, "pass another --port or --host") from None
