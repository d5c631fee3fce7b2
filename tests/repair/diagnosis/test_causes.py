"""A site serves the same records in another way, and one approved repair brings them back."""

import pytest

from tests.support import deliveries as now
from webmend.review.canaries import advance

slow = pytest.mark.slow


@pytest.mark.slow
@pytest.mark.parametrize(
    ("style", "home", "change", "settings"),
    [
        ("scouted", "/", now.Moved, {}),
        ("by_hand", "/", now.Moved, {"redirects": True}),
        ("by_hand", "/", now.Moved, {"pattern": "/vacancy.php?id={number}&t={slug}"}),
        ("scouted", "/", now.MovedAndRedesigned, {"pattern": "/{slug}"}),
        ("by_hand", "/", now.SectionMoved, {}),
        ("by_hand", "/jobs/", now.SectionMoved, {}),
        ("by_address", "/jobs/", now.SectionMoved, {}),
        ("by_hand", "/jobs/", now.SectionMoved, {"redirects": True}),
    ],
)
def test_records_at_new_addresses(recruiter, style, home, change, settings):
    user = recruiter(style, home, browser=False)
    user.break_with(change, **settings)
    assert "pages have new addresses" in user.mend().reason
    assert "# Ask Priya" in user.project.site_path("board").read_text()
    assert [step.action for step in advance(user.project)] == ["promoted"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("style", "change", "settings", "cause"),
    [
        ("scouted", now.Chooser, {}, "Britain gives the known values"),
        ("scouted", now.ChooserOfFolders, {}, "The list has moved to `/uk/`"),
        ("scouted", now.ReloadingConsent, {}, "The site now asks for consent"),
        pytest.param("rows", now.Chooser, {"control": "form"}, "Britain", marks=slow),
        pytest.param("scouted", now.LoadMore, {}, "more rows with a button", marks=slow),
        pytest.param("rows", now.Endless, {}, "more rows on scrolling", marks=slow),
        pytest.param("by_hand", now.TurnsByScript, {}, "answer by their numbers", marks=slow),
        pytest.param("scouted", now.FramedWidget, {}, "moved into a frame", marks=slow),
        pytest.param("rows", now.Shadowed, {}, "moved into a shadow root", marks=slow),
        pytest.param("scouted", now.ReactApp, {}, "their data from an API", marks=slow),
        pytest.param("by_hand", now.VueApp, {}, "their data from an API", marks=slow),
        pytest.param("by_address", now.VueApp, {}, "their data from an API", marks=slow),
    ],
)
def test_records_behind_something_new(recruiter, style, change, settings, cause):
    user = recruiter(style)
    user.break_with(change, **settings)
    user.mend()
    assert cause in user.report.partition("\n")[0]


@slow
def test_an_app_that_needs_only_selectors_needs_no_promotion(recruiter):
    class ForJobs(now.VueApp):
        list_page = now.Board.list_page

    user = recruiter("by_hand")
    user.break_with(ForJobs)
    assert list(user.mend().versions) == ["selectors"]


class Renumbered(now.Board):
    def list_href(self, n):
        return f"/page/{n}" if n > 1 else "/"


class OneFullPage(now.Board):
    def list_page(self, n):
        return super().list_page(n) if n == 1 else now.NOT_FOUND

    def pager(self, _):
        return ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "is_a_break"), [(now.Endless, True), (Renumbered, True), (OneFullPage, False)]
)
def test_a_page_counter_that_ends_early_is_a_break_if_the_list_goes_on(
    recruiter, change, is_a_break
):
    user = recruiter("counted", browser=False)
    user.serve(change)
    user.crawl()
    assert bool(user.alarms) == is_a_break


@pytest.mark.slow
def test_a_chooser_to_which_only_the_records_redirect(recruiter):
    class BeforeJobs(now.Chooser):
        redirects = True

        def answer(self, path):
            is_a_list = path.partition("?")[0] == "/"
            return (now.Board if is_a_list else now.Chooser).answer(self, path)

    user = recruiter("by_hand")
    user.break_with(BeforeJobs)
    assert user.mend().family == "job"


@pytest.mark.slow
def test_a_choice_that_changes_the_data_goes_to_a_person(recruiter):
    user = recruiter()
    user.break_with(now.Chooser, regions={"us": "United States", "ie": "Ireland"})
    case = user.repair()
    assert case.state == "needs_person"
    assert "Ireland gives another salary" in case.reason


def test_links_that_bring_no_record_back_are_not_offered(recruiter):
    class Withdrawn(now.Moved):
        def job_page(self, job):
            return now.NOT_FOUND

    user = recruiter(browser=False)
    user.break_with(Withdrawn)
    case = user.repair()
    assert case.state == "needs_person"
    assert "bring no lost record back" in case.reason
    assert "Ruled out" in user.report
