import socket

import dagster as dg
import pytest

from tests.support.projects import write
from webmend.errors import UsageError
from webmend.orchestration.server import fail_abandoned_runs, open_instance
from webmend.web.access import AccessRules
from webmend.web.server import serve


def test_telemetry_stays_off_beside_the_projects_own_settings(project):
    write(project.root, {"pipelines/dagster.yaml": "code_servers: {reload_timeout: 7}"})
    with open_instance(project) as instance:
        assert not instance.telemetry_enabled
        assert instance.code_server_settings == {"reload_timeout": 7}


@pytest.mark.parametrize("text", ["storage: [", "- storage", "storge: {}"])
def test_wrong_settings_name_their_file(project, text):
    write(project.root, {"pipelines/dagster.yaml": text})
    with pytest.raises(UsageError, match=r"pipelines/dagster\.yaml"):
        open_instance(project)


def test_a_run_that_died_with_its_machine_leaves_the_queue(daemon):
    job = daemon.defs.resolve_job_def("sync")
    run = daemon.instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED)
    fail_abandoned_runs(daemon.instance)
    assert daemon.instance.get_run_by_id(run.run_id).is_failure


def test_a_port_that_is_taken_is_refused_before_anything_starts(project):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(UsageError, match="another --port"),
    ):
        serve(project, AccessRules(), taken.getsockname()[1], print)
