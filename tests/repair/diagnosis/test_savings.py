"""A healthy crawl that needs no browser is offered a way without one."""

import pytest

from tests.support.deliveries import Rendered
from tests.support.projects import write
from webmend.operate.loop import repair
from webmend.operate.scaffold import commit_files
from webmend.review.changes import reject


@pytest.mark.slow
def test_an_api_is_offered_in_place_of_the_browser(recruiter):
    user = recruiter()
    user.serve(Rendered)
    assert user.crawl()
    before = user.browser_pages
    assert user.mend().reason == "Speed up board/job: the job pages get their data from an API"
    assert user.browser_pages < before


@pytest.mark.slow
def test_a_pinned_browser_is_dropped_unless_a_person_declines(recruiter):
    user = recruiter("rows")
    files = {"spiders/board/listing/v1.yaml": "{engines: browser, wait_for: .card}"}
    commit_files(write(user.project.root, files), "Pin the browser", *files)
    assert user.crawl()
    case = user.repair()
    assert "the server's own HTML holds the records again" in case.reason
    assert "- wait_for: .card" in user.report

    reject(user.project, case.id)
    assert user.crawl()
    assert repair(user.project).cases == []
