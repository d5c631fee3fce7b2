"""A scout that fails leaves a draft, and a person goes on from it."""

import shlex

import pytest

from tests.support import shops
from tests.support.projects import webmend
from tests.support.scouting import comparable, crawled, example, report_of, scouted
from webmend.history.cases import Cases

# The example is in a word that no page has, so only a person can say how to read it.
SCHEMA = f"{shops.SCHEMA}  room: {{type: text, description: The room that it is for}}\n"
ROOM = "    room: {xpath: //h1, regex: '(\\w+)$', map: {Chair: Kitchen}}\n"


@pytest.fixture
def failed(project, serve, monkeypatch, request):
    monkeypatch.chdir(project.root)
    known = example()
    known["values"]["room"] = "Kitchen"
    site = serve(getattr(request, "param", None) or shops.plain_shop())
    case = scouted(project, site, [known], SCHEMA)
    command = shlex.split(case.reason.partition("run: webmend ")[2])
    return case, command, project.root / command[-1] / "selectors/shop/product/v1.yaml"


@pytest.mark.slow
def test_the_draft_says_what_works_and_is_finished_by_an_edit(project, failed):
    case, command, selectors = failed
    report = report_of(project, case)
    assert "| `name` | `//h1` | a value for" in report
    assert "| `room` | none | **Fails:**" in report

    selectors.write_text(selectors.read_text() + ROOM)
    webmend(project, *command)
    records = crawled(project, Cases(project.state).get(case.id))
    assert comparable(records) == comparable(shops.PRODUCTS)
    assert {record["room"] for record in records if "Chair" in record["name"]} == {"Kitchen"}
    webmend(project, "replay")


@pytest.mark.parametrize("failed", [shops.behind_consent(shops.plain_shop())], indirect=True)
def test_a_finished_draft_keeps_its_way_past_a_wall(project, failed):
    case, command, selectors = failed
    selectors.write_text(selectors.read_text() + ROOM)
    webmend(project, *command)
    records = crawled(project, Cases(project.state).get(case.id))
    assert comparable(records) == comparable(shops.PRODUCTS)


@pytest.mark.slow
def test_an_edit_meets_the_same_checks_and_is_never_overwritten(project, failed, serve):
    case, command, selectors = failed
    draft = selectors.read_text()
    selectors.write_text(draft + "    room: //h1[\n")
    assert (
        f"{command[-1]}/selectors/shop/product/v1.yaml:"
        in webmend(project, *command, expect=2).stderr
    )

    selectors.write_text(draft)
    assert "reads as" not in webmend(project, *command, expect=1).stderr

    selectors.write_text(edited := draft + "    room: //h1\n")
    assert "room reads as 'Oak Chair'" in webmend(project, *command, expect=1).stderr

    known = example()
    known["values"]["room"] = "Kitchen"
    again = scouted(project, serve(shops.plain_shop()), [known], SCHEMA)
    assert (again.id, selectors.read_text()) == (case.id, edited)
    assert "draft-2" in again.reason
