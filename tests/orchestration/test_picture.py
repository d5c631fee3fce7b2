import pytest

from tests.support.projects import require
from webmend.crawl.retrieval.engines import find_browser
from webmend.extract import Extractor
from webmend.orchestration.picture import outline, render
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors

SCHEMA = Schema.model_validate({"fields": {"price": {"type": "price"}}})


def reading(xpath):
    return Extractor(SCHEMA, Selectors.model_validate({"layouts": [{"fields": {"price": xpath}}]}))


def test_only_the_chosen_nodes_are_labelled():
    body = '<p data-webmend="new price">£1</p><i>£2</i><b>£3</b><script>1</script>'
    page = Page("http://127.0.0.1/", body.encode())
    markup = outline(page, {"old": reading("//i"), "new": reading("//b")}, ["price"])
    assert '<p>£1</p><i data-webmend="old selector: price">£2</i>' in markup
    assert '<b data-webmend="new selector: price">£3</b>' in markup
    assert "script" not in markup


@pytest.mark.slow
def test_rendering_runs_no_script_and_makes_no_request(serve):
    require(browser := find_browser(), "install Chromium")
    site = serve()
    quiet = '<b data-webmend="new price">£3</b>'
    active = f"""<link rel="stylesheet" href="{site.url}/css"><img hidden src="{site.url}/img">
        <style>@import url({site.url}/import); b {{ background: url({site.url}/back) }}</style>
        <script>document.querySelector('b').textContent = 'changed'</script>"""

    assert render(quiet + active, browser) == render(quiet, browser)
    assert site.requests == []
