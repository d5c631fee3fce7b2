"""The scout takes over a case of a board that changed how it serves its pages."""

import pytest

from tests.support import deliveries
from webmend.history.cases import Cases
from webmend.operate import loop
from webmend.review.changes import approve
from webmend.review.drafts import CaseFiles
from webmend.scout.inputs.assignment import hand_over
from webmend.scout.run import scout


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [deliveries.MovedAndRedesigned, deliveries.Framed, deliveries.Shadowed, deliveries.ReactApp],
)
def test_one_approval_leaves_a_healthy_site_and_no_case(recruiter, change):
    user = recruiter()
    user.break_with(change)
    project = user.project
    [case, *_] = loop.find_cases(project, "board")

    case = scout(project, hand_over(project, "board", case.id, None), print)
    assert case.state == "in_review", CaseFiles(project, case.id).report()
    approve(project, case.id)
    assert user.crawl(), (user.alarms, len(user.records))
    loop.find_cases(project, "board")
    assert Cases(project.state).live() == []
