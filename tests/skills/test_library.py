import json
import re
from datetime import timedelta

import pytest

from tests.support import shops
from tests.support.projects import webmend
from webmend.project.strategy import Api
from webmend.review.changes import approve
from webmend.scout.by_hand import record_skill, run_probe
from webmend.scout.inputs.examples import KnownRecord
from webmend.skills import Library
from webmend.skills.probes.calls import mapping

SHELL = {"empty_shell", "scripts"}


def names(skills):
    return [skill.name for skill in skills]


def edit(project, path, pattern, replacement):
    file = project.root / "skills" / path
    file.write_text(re.sub(pattern, replacement, file.read_text(), count=1))


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("cookie banner", "consent-wall"),
        ("infinite scroll", "paging"),
        ("sign in with a password", "form-login"),
        ("__NEXT_DATA__", "app-state"),
        ("structured data", "json-ld"),
        ("XHR", "own-api"),
    ],
)
def test_words_find_their_skill(project, text, best):
    assert Library(project).search(text)[0][0].name == best


def test_signals_confirm_and_words_rank(project):
    library = Library(project)
    assert names(library.retrieve(SHELL, "XHR, cookie consent")) == ["own-api", "client-rendered"]
    assert library.retrieve({"blocked"}, "cookie consent") == []
    assert library.search("zebra") == []


def test_a_skill_that_failed_is_not_repeated_in_that_case(project):
    library = Library(project)
    library.record(library.get("own-api"), passed=False, reason="no call", site="a", case_id="a-1")
    assert names(library.retrieve(SHELL, case_id="a-1")) == ["client-rendered"]
    assert "own-api" in names(library.retrieve(SHELL, case_id="b-1"))


def test_failures_on_three_sites_in_a_row_need_attention(project):
    library = Library(project)
    for site in "abc":
        assert "own-api" not in library.attention()
        library.record(library.get("own-api"), passed=False, reason="no call", site=site)
    assert library.attention()["own-api"] == "failing: no call"


@pytest.mark.parametrize(
    ("path", "pattern", "replacement", "why"),
    [
        ("playbook.yaml", r"on: 2\d+", "on: 2001", "stale: last tested on 2001"),
        ("playbook.yaml", r"checks: \[", "checks: [run_script, ", "playbook.yaml:4"),
        ("SKILL.md", "name: paging", "name: Paging", "SKILL.md:2"),
        ("SKILL.md", "name: ", "version: 1\nname: ", "unknown key 'version'"),
        ("SKILL.md", "---", "", "no front matter"),
    ],
)
def test_a_stale_or_broken_skill_needs_attention(project, path, pattern, replacement, why):
    edit(project, f"paging/{path}", pattern, replacement)
    assert why in Library(project).attention()["paging"]


def test_a_skill_that_is_as_webmend_ships_it_never_goes_stale(project, monkeypatch):
    edit(project, "paging/playbook.yaml", "target: ", "target: my own, ")
    monkeypatch.setattr("webmend.skills.library.STALE", timedelta(days=-1))
    assert list(Library(project).attention()) == ["paging"]


def test_a_skill_recorded_by_hand_is_verified_and_reviewed(project, serve):
    url = serve(shops.json_ld_shop()).url + "/p/oak-chair"

    def record(name):
        page = KnownRecord(url, {"name": name})
        return record_skill(project, "wood", "For wood.", page, ["json_ld"], ["api=there is none"])

    assert record("Teak Bench").state == "needs_person"
    case = record("Oak Chair")
    assert "wood" not in names(Library(project).all())
    approve(project, case.id)
    assert "api: there is none" in Library(project).get("wood").body


def test_the_next_page_is_found_from_the_pages_base(project, serve):
    link = '<a rel="next" href="two">Next</a>'
    first = shops.page(shops.PROSE * 3 + link, head='<base href="/list/">')
    site = serve({"/": first, "/list/two": shops.page(f"{shops.PROSE * 3} The end.")})
    result = run_probe(project, "paging", f"{site.url}/")
    assert result.details.get("next_url") == f"{site.url}/list/two"


@pytest.mark.slow
def test_the_commands_speak_json(project, serve):
    url = serve(shops.plain_shop()).url + "/c/chairs"
    found = json.loads(webmend(project, "skills", "search", "--url", url, "--json").stdout)
    assert [skill["name"] for skill in found["skills"]] == ["paging"]
    finding = json.loads(webmend(project, "probe", "paging", url, "--json").stdout)
    assert finding["next_url"] == f"{url}?page=2"


@pytest.mark.parametrize(
    ("page", "call", "other", "expected"),
    [
        ("/p/oak", "/api/v1/p/oak", "/p/elm", "/api/v1/p/elm"),
        ("/p/oak-chair-1", "/api/item?v=2&id=1", "/p/elm-77", "/api/item?v=2&id=77"),
        ("/item.html?id=5", "/data/5.json", "/item.html?id=60", "/data/60.json"),
        ("/chairs/12-oak", "/api/12", "/lamps/9-elm", "/api/9"),
    ],
)
def test_a_call_is_mapped_for_other_pages(page, call, other, expected):
    host = "http://127.0.0.1"
    api: Api = mapping(host + page, host + call)
    assert api.address_for(host + other) == host + expected
