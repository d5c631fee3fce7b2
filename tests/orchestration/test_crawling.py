from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.fleet import WARES, add_site, shop_pages
from tests.support.projects import write
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Run, now
from webmend.orchestration.crawling import crawl_since


@pytest.mark.slow
def test_two_steps_at_once_finish_the_crawl_that_died_and_crawl_no_more(project, serve):
    site = serve(shop_pages())
    add_site(project, "shop", site.url)
    Ledger(project.state).add(Run(run="died", site="shop", started=now()))
    asked, lines = now(), []

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: crawl_since(project, "shop", asked, lines.append), "ab"))

    assert [(run.run, run.state, run.records) for run in runs] == [
        ("died", "complete", len(WARES))
    ] * 2
    assert site.paths.count("/p/0") == 1
    assert "Healthy." in lines


def test_a_broken_site_file_fails_its_own_step_with_the_fix(project):
    write(project.root, {"spiders/bad.yaml": "start_urls: ["})
    with pytest.raises(UsageError, match=r"bad\.yaml:2"):
        crawl_since(project, "bad", now(), print)
