"""One change may hold several families and the site's addresses, whoever wrote it."""

import pytest

from tests.support import deliveries as now
from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.operate.loop import repair, take_candidate
from webmend.project.addresses import Addresses
from webmend.review.changes import approve, reject
from webmend.review.following import rollouts_of
from webmend.review.rollouts import promote, rollback


def stable(user):
    families = user.project.versioned_families()
    return {(f.name, kind): r.stable for f in families for kind, r in rollouts_of(f).items()}


@pytest.mark.slow
@pytest.mark.parametrize("is_promoted", [False, True])
def test_one_rollback_takes_all_of_it_back(recruiter, is_promoted):
    user = recruiter("by_hand", browser=False)
    site, job = user.project.site("board"), user.project.family("board/job")
    user.break_with(now.MovedAndRedesigned)
    case = user.mend()
    if is_promoted:
        assert promote(job).together_with == ["board/job"]
        assert set(stable(user).values()) == {2}
    rollback(job)
    assert set(stable(user).values()) == {1}
    assert rollouts_of(job)["selectors"].rolled_back == [2]
    assert Addresses.of(user.project.site("board")) == Addresses.of(site)
    assert Cases(user.project.state).get(case.id).state == "open"


@pytest.mark.slow
def test_the_failing_crawl_opens_no_case_once_its_cause_is_mended(recruiter):
    user = recruiter("by_hand", browser=False)
    user.break_with(now.Moved)
    approve(user.project, user.repair().id)
    promote(user.project.family("board/listing"))
    assert repair(user.project).cases == []


@pytest.mark.slow
def test_rejected_addresses_are_not_offered_again(recruiter):
    user = recruiter("by_hand", browser=False)
    user.break_with(now.Moved)
    reject(user.project, user.repair().id)
    user.crawl()
    assert user.repair().state == "rejected"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "candidate"),
    [
        (now.Chooser, "cookies: {region: uk}"),
        (now.Chooser, "families: {listing: {strategy: {cookies: {region: uk}}}}"),
        (now.Moved, "families: {job: {match: ^/careers/}}"),
        (
            now.SectionMoved,
            "{start_urls: URL/careers/, families: {listing: {match: ^/careers/(page|$)}}}",
        ),
    ],
)
def test_a_selector_case_takes_any_kind_of_candidate(recruiter, tmp_path, change, candidate):
    user = recruiter("by_hand", browser=False)
    user.break_with(change)
    (file := tmp_path / "change.yaml").write_text(candidate.replace("URL", user.site.url))
    [case] = take_candidate(user.project, None, file).cases
    assert (case.kind, case.state) == ("selectors", "in_review"), case.reason
    approve(user.project, case.id)
    assert user.crawl()


@pytest.mark.parametrize(
    ("candidate", "problem", "line"),
    [
        ("families:\n  jobs: {match: ^/c}", "no family 'jobs'", 2),
        ("families:\n  job:\n    strategy:\n      clik: a", "unknown key 'clik'", 4),
        ("families: {}\nstart_urls: https://elsewhere.test/", "not on the site's hosts", 2),
    ],
)
def test_a_wrong_change_names_its_line(recruiter, tmp_path, candidate, problem, line):
    user = recruiter("by_hand", browser=False)
    user.break_with(now.Moved)
    (file := tmp_path / "change.yaml").write_text(candidate)
    with pytest.raises(UsageError, match=problem) as error:
        take_candidate(user.project, None, file)
    assert error.value.line == line
