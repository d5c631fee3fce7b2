from contextlib import ExitStack

import pytest

from tests.support.browsing import browser_tab, review_pages
from tests.support.fleet import NEW, add_site, shop_pages
from webmend.crawl.run import crawl
from webmend.operate.loop import repair
from webmend.operate.scaffold import init
from webmend.repair.health import judge


@pytest.fixture
def project(tmp_path):
    return init(tmp_path / "project")


@pytest.fixture
def pages():
    """`pages(project)` serves a project's review pages, and gives their address."""
    with ExitStack() as stack:
        yield lambda *given, **rules: stack.enter_context(review_pages(*given, **rules))


@pytest.fixture
def tab(pages):
    with browser_tab() as opened:
        yield opened


@pytest.fixture
def broken(project, serve):
    """`broken(name)` adds a shop, redesigns it after a healthy crawl, and tries a repair."""

    def make(name="shop", old=None, new=None):
        site = serve(old or shop_pages())
        add_site(project, name, site.url)
        assert judge(project, crawl(project, name)).healthy
        site.pages |= new or shop_pages(NEW)
        assert not judge(project, crawl(project, name)).healthy
        repair(project, name)
        return site

    return make
