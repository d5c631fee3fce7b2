import runpy
from dataclasses import dataclass

import dagster as dg
import pytest
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    InstigatorType,
    ScheduleInstigatorData,
)

from webmend.operate.scaffold import init
from webmend.project import Project


@dataclass
class Daemon:
    """Ticks a project's sensors, and runs what they ask for, in this process."""

    project: Project
    instance: dg.DagsterInstance

    def __post_init__(self):
        self.cursors = {}
        self.load()

    def load(self):
        self.defs = runpy.run_path(str(self.project.root / "pipelines/definitions.py"))["defs"]
        return self.defs

    def run(self, job, partition=None, **options):
        job = self.defs.resolve_job_def(job)
        if partition:
            self.instance.add_dynamic_partitions(job.partitions_def.name, [partition])
        return job.execute_in_process(instance=self.instance, partition_key=partition, **options)

    def tick(self, name):
        with dg.build_sensor_context(
            instance_ref=self.instance.get_ref(),
            cursor=self.cursors.get(name),
            definitions=self.defs,
            resources=self.defs.resources,
        ) as context:
            result = self.defs.resolve_sensor_def(name).evaluate_tick(context)
        self.cursors[name] = result.cursor
        for event in result.asset_events:
            self.instance.report_runless_asset_event(event)
        return result.run_requests

    def follow(self, name):
        job = self.defs.resolve_sensor_def(name).targets[0].job_name
        return [self.run(r.job_name or job, r.partition_key) for r in self.tick(name)]

    def switch_off(self, schedule):
        """What the toggle in the UI stores."""
        location = RegisteredCodeLocationOrigin("webmend")
        origin = RemoteRepositoryOrigin(location, "repository").get_instigator_origin(schedule)
        data = ScheduleInstigatorData("0 6 * * *")
        state = InstigatorState(origin, InstigatorType.SCHEDULE, InstigatorStatus.STOPPED, data)
        self.instance.add_instigator_state(state)

    def page(self, asset, partition=None):
        wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), partition and [partition])
        [record] = self.instance.fetch_materializations(wanted, limit=1).records
        return {name: v.value for name, v in record.asset_materialization.metadata.items()}


@pytest.fixture
def project(tmp_path):
    return init(tmp_path / "project")


@pytest.fixture
def daemon(project, tmp_path, monkeypatch):
    monkeypatch.delenv("WEBMEND_BROKER", raising=False)
    monkeypatch.setenv("WEBMEND_CHROMIUM", "none")  # pictures have tests of their own
    with dg.instance_for_test(temp_dir=str(tmp_path)) as instance:
        yield Daemon(project, instance)
