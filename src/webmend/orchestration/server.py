"""Set up a project's Dagster instance, and run its code server and daemon."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg
import yaml
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster_webserver.app import create_app_from_workspace_process_context
from filelock import Timeout
from starlette.types import ASGIApp

from webmend.errors import UsageError
from webmend.history.locks import lock
from webmend.orchestration.attribution import AttributingRunCoordinator
from webmend.orchestration.executor import executor
from webmend.orchestration.partitions import LOCATION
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
    "run_coordinator": {
        "module": AttributingRunCoordinator.__module__,
        "class": AttributingRunCoordinator.__name__,
    },
    "run_retries": {"enabled": True},
    "retention": {"sensor": {"purge_after_days": 7}, "schedule": {"purge_after_days": 90}},
}
DEFINITIONS = """from pathlib import Path

from webmend.orchestration.definitions import build_definitions

defs = build_definitions(Path({root!r}))
"""
GRACE = 30  # seconds for crawls to shut down cleanly


def prepare_home(project: Project) -> Path:
    """Rewrite Dagster's home. Top-level keys of `pipelines/dagster.yaml` replace webmend's."""
    home, code = project.state / "dagster", _code_location(project)
    location = {
        "relative_path": str(code),
        "location_name": LOCATION,
        "working_directory": str(code.parent),
    }
    settings = SETTINGS | _own_settings(project.root / "pipelines" / "dagster.yaml")
    if "run_queue" in settings:  # That is a short way to name a coordinator, and excludes another.
        del settings["run_coordinator"]
    files = {
        "dagster.yaml": settings,
        "workspace.yaml": {"load_from": [{"python_file": location}]},
    }
    for name, content in files.items():
        write_atomically(home / name, yaml.safe_dump(content).encode())
    return home


def _code_location(project: Project) -> Path:
    """Return the project's own file. A Scrapy project that only uses the add-on gets one."""
    if (own := project.root / "pipelines" / "definitions.py").exists():
        return own
    written = project.state / "dagster" / "code" / "definitions.py"
    write_atomically(written, DEFINITIONS.format(root=str(project.root)).encode())
    return written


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


@dataclass
class Dagster:
    """This is a running Dagster. Its web app has no port of its own, so a guard can cover it."""

    project: Project
    workspace: WorkspaceProcessContext
    processes: list[subprocess.Popen[bytes]]
    loaded: dict[str, float]

    def app(self) -> ASGIApp:
        return create_app_from_workspace_process_context(self.workspace)

    def watch(self) -> None:
        """Wait a moment, and reload the schedules if a site's file has changed."""
        _pause(self.processes)
        # Dagster reads schedules when it loads the definitions, and only then.
        if (files := _site_files(self.project)) != self.loaded:
            self.workspace.reload_code_location(LOCATION)
            self.loaded = files


@contextmanager
def running(project: Project) -> Iterator[Dagster]:
    """Start Dagster's code server and daemon. On leaving, every process of theirs has ended."""
    executor()
    with ExitStack() as stack:
        stack.enter_context(_ui_lock(project))
        instance = stack.enter_context(open_instance(project))
        fail_abandoned_runs(instance)
        folder, loaded = Path(stack.enter_context(TemporaryDirectory())), _site_files(project)
        processes = stack.enter_context(_processes(project, Path(instance.root_directory), folder))
        target = WorkspaceFileTarget([str(folder / "workspace.yaml")])
        workspace = WorkspaceProcessContext(instance, target, version=dg.__version__)
        yield Dagster(project, stack.enter_context(workspace), processes, loaded)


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
def _processes(
    project: Project, home: Path, folder: Path
) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Start both in one process group, which the runs and their crawls join."""
    code, address = _code_location(project), folder / "code"
    location = {"grpc_server": {"socket": str(address), "location_name": LOCATION}}
    (folder / "workspace.yaml").write_text(yaml.safe_dump({"load_from": [location]}))
    processes: list[subprocess.Popen[bytes]] = []

    def start(*arguments: object) -> None:
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments), "--log-level", "error"],
            cwd=home,
            env={"PYTHONWARNINGS": "ignore", **os.environ, "DAGSTER_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            process_group=processes[0].pid if processes else 0,
        )
        processes.append(process)

    try:
        source = ["-f", code, "-d", code.parent, "--location-name", LOCATION]
        start("dagster", "code-server", "start", "--socket", address, *source)
        while not address.exists():
            _pause(processes)
        start("dagster._daemon", "run", "-w", folder / "workspace.yaml")
        yield processes
    finally:
        if processes:
            _stop_group(processes)


def _stop_group(processes: list[subprocess.Popen[bytes]]) -> None:
    """Stop Dagster with its runs and crawls. A second Ctrl-C does not wait for them."""
    deadline, group = time.monotonic() + GRACE, processes[0].pid
    with suppress(ProcessLookupError):
        try:
            os.killpg(group, signal.SIGINT)
            while time.monotonic() < deadline:
                time.sleep(0.2)
                for process in processes:
                    process.poll()
                os.killpg(group, 0)
        finally:
            os.killpg(group, signal.SIGKILL)
    for process in processes:
        process.wait()


def _pause(processes: list[subprocess.Popen[bytes]]) -> None:
    time.sleep(1)
    if any(process.poll() is not None for process in processes):
        raise UsageError("Dagster has stopped", "see its messages above")


def _site_files(project: Project) -> dict[str, float]:
    times = {}
    for site in project.site_names():
        with suppress(FileNotFoundError):
            times[site] = project.site_path(site).stat().st_mtime
    with suppress(FileNotFoundError):  # It has the schedules of Python spiders.
        times[project.policy_path.name] = project.policy_path.stat().st_mtime
    return times
