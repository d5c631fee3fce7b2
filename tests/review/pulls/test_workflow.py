import yaml

from tests.support.projects import webmend, write
from webmend.operate.scaffold import init


def test_the_workflow_runs_on_pull_requests_and_fails_a_broken_edit(tmp_path):
    project = init(tmp_path, "spiders", "selectors")
    workflow = yaml.load((tmp_path / ".github/workflows/replay.yml").read_text(), yaml.BaseLoader)
    program, *arguments = workflow["jobs"]["replay"]["steps"][-1]["run"].split()
    assert (workflow["on"], program) == ("pull_request", "webmend")
    webmend(project, *arguments)
    write(tmp_path, {"selectors/shop/product/v2.yaml": "layouts: [{fields: {name: '//h1['}}]"})
    assert "v2.yaml" in webmend(project, *arguments, expect=2).stderr
