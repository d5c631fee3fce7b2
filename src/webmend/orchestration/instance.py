"""The Dagster instance of a project: a folder in its state, written anew at every start."""

from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from webmend.errors import UsageError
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
    "run_retries": {"enabled": True},
    "retention": {"sensor": {"purge_after_days": 7}, "schedule": {"purge_after_days": 90}},
}


def prepare_home(project: Project) -> Path:
    """A top-level key of the project's `pipelines/dagster.yaml` replaces webmend's own."""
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
    """Runs die with their machine, and would hold their places in the queue for ever."""
    status = dg.DagsterRunStatus
    statuses = [status.STARTING, status.STARTED, status.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=statuses)):
        instance.report_run_failed(run, "Dagster was stopped while this ran.")


def _own_settings(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) if path.exists() else None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise UsageError("is no YAML", "correct it", path, mark and mark.line + 1) from None
    if not isinstance(settings, dict | None):
        raise UsageError("holds no settings", "write keys such as `storage:`", path, 1)
    return settings or {}
