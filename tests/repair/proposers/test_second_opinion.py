"""A new project asks the model about every repair."""

import pytest

from tests.support.models import Say
from tests.support.parcels import TABLE, Depot, parcel, table
from tests.support.projects import webmend
from webmend.project.models import ModelPolicy


def broken_depot(serve, tmp_path):
    layout = TABLE | {"follow": {}, "fields": {name: {"column": name} for name in parcel(0)}}
    depot = Depot.of(tmp_path / "project", serve({"/": table(range(8))}), layout)
    assert depot.crawl() == set()

    def renamed(n):
        cells = {"ref" if name == "code" else name: value for name, value in parcel(n).items()}
        return cells | {"van": f"VN-{300 + n}"}

    assert depot.crawl({"/": table(range(20, 28), renamed)})
    return depot.project


def test_a_project_that_does_not_say_so_asks_for_no_second_opinion():
    assert ModelPolicy().targets == "open"


@pytest.mark.slow
def test_the_model_is_told_why_and_may_agree_by_naming_a_column(serve, serve_model, tmp_path):
    project = broken_depot(serve, tmp_path)
    model = serve_model(Say({"answers": [{"target": "code", "column": "Ref"}]}))
    assert "in_review" in webmend(project, "repair", "--json").stdout
    [prompt] = model.prompts
    assert "It broke: fails on" in prompt
    assert 'column "Ref": ["PX-720", "PX-721", "PX-722"]' in prompt


@pytest.mark.slow
def test_a_disagreement_shows_a_person_both_selectors_and_values(serve, serve_model, tmp_path):
    project = broken_depot(serve, tmp_path)
    serve_model(Say({"answers": [{"target": "code", "column": "Van"}]}))
    assert "needs_person" in webmend(project, "repair", "--json", expect=1).stdout
    shown = " ".join(webmend(project, "review", "show", "depot-parcel-1").stdout.split())
    assert all(part in shown for part in ("(builtin)", "{column: Van}", "PX-720", "VN-320"))
