"""Delete old runs, which Dagster would keep for ever. The ledger has what they did."""

import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import dagster as dg

PARTITION = "dagster/partition"
ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def prune_runs(instance: dg.DagsterInstance, before: datetime) -> Iterator[str]:
    """Delete the runs that ended before a time, one by one, and yield the id of each."""
    for run_id in instance.get_run_ids(dg.RunsFilter(statuses=ENDED, updated_before=before)):
        if (run := instance.get_run_by_id(run_id)) and not _is_shown(instance, run):
            instance.delete_run(run_id)
            # With its default storage, Dagster leaves the run's emptied database and its logs.
            for shard in Path(instance.root_directory, "history", "runs").glob(f"{run_id}.db*"):
                shard.unlink()
            shutil.rmtree(Path(instance.storage_directory(), run_id), ignore_errors=True)
            yield run_id


def _is_shown(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Tell whether a run is its job's latest for a site or a case, whose page would go with it."""
    tags = {PARTITION: run.tags[PARTITION]} if PARTITION in run.tags else None
    latest = instance.get_run_ids(dg.RunsFilter(job_name=run.job_name, tags=tags), limit=1)
    return run.run_id in latest
