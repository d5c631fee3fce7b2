"""A stand-in that takes only what GitHub's description allows, and answers with its examples."""

import json
import re
import time
from urllib.parse import parse_qsl, urlsplit

import git
import pytest

from tests.support.github_description import EXCERPT
from tests.support.projects import write
from tests.support.web import Reply
from webmend.operate.scaffold import commit_files
from webmend.project.forge import ForgeSettings
from webmend.review.forges import ForgeError, RateLimitError, connect
from webmend.review.pulls import sync

DESCRIPTION = json.loads(EXCERPT.read_bytes())
OPERATIONS = DESCRIPTION["operations"]
TOKEN = "a-token-of-no-known-shape"


def reply(data, status=200, **headers):
    names = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(json.dumps(data), status, {"Content-Type": "application/json", **names})


class StandIn:
    def __init__(self, serve):
        self.site, self.answers, self.calls = serve({"*": self._answer}), {}, []
        self.settings = ForgeSettings(kind="github", url=self.site.url, repository="acme/crawls")

    def _answer(self, request):
        url = urlsplit(request.path)
        for name, operation in OPERATIONS.items():
            path = operation["path"].replace("{owner}/{repo}", "acme/crawls")
            route = "/api/v3" + re.sub(r"\{\w+\}", r"\\w+", path)
            if request.command == operation["method"] and re.fullmatch(route, url.path):
                query, body = dict(parse_qsl(url.query)), json.loads(request.body or "{}")
                self.calls.append((name, query | body))
                if not self._is_described(operation, query, body):
                    return reply({"message": "Validation Failed"}, 422)
                answer = self.answers.get(name, reply(operation["example"], operation["status"]))
                return answer(query) if callable(answer) else answer
        return reply({"message": "Not Found"}, 404)

    @staticmethod
    def _is_described(operation, query, body):
        return set(operation["required"]) <= set(body) and all(
            name in rules and value in rules[name].get("enum", [value])
            for given, rules in ((query, operation["query"]), (body, operation["body"]))
            for name, value in given.items()
        )


@pytest.fixture
def github(serve, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    return StandIn(serve)


@pytest.fixture
def forge(github):
    forge = connect(github.settings)
    with forge.api.client:
        yield forge


def test_every_request_is_a_described_one_and_every_example_is_understood(github, forge):
    assert list(forge.open_pulls()) == ["new-topic"]
    pull = forge.open("webmend/a-1", "main", "A title", "A body")
    assert (pull.number, pull.url) == (1347, "https://github.com/octocat/Hello-World/pull/1347")
    assert forge.get(1347).merged_by.login == forge.closer(1347).login == "octocat"
    forge.update(1347, "A title", "Another body")
    forge.comment(1347, "Decided")
    assert forge.last_comment(1347, pull.merged_by) == "Me too"
    forge.set_status("6dcb09b5", "price reads 😀 " * 20)
    assert github.calls[-1][1]["description"] == ("price reads  " * 20)[:140]
    assert (forge.about().default_branch, forge.branch("main").protected) == ("master", False)
    forge.close(1347)
    assert {name for name, _ in github.calls} == set(OPERATIONS)
    assert github.calls[-1] == ("pulls/update", {"state": "closed"})
    assert {r.headers["Authorization"] for r in github.site.requests} == {f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("url", "root"),
    [
        ("https://github.com", DESCRIPTION["server"]),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.com", "https://git.example.com/api/v3"),
    ],
)
def test_each_kind_of_github_has_its_api_in_its_own_place(github, url, root):
    forge = connect(ForgeSettings(kind="github", url=url, repository="acme/crawls"))
    assert forge.api.url == f"{root}/repos/acme/crawls"


def test_the_statuses_that_a_branch_requires_are_read(github, forge):
    rules = {"required_status_checks": {"contexts": ["webmend/replay"]}}
    github.answers["repos/get-branch"] = reply({"protected": True, "protection": rules})
    assert forge.branch("main").requires("webmend/replay")


def test_every_page_is_read_from_the_same_host_and_forks_are_left_out(github, forge, serve):
    [example], elsewhere = OPERATIONS["pulls/list"]["example"], serve()
    repos = [example["base"]["repo"]] * 230 + [{"id": 1}, None]
    pulls = [example | {"head": {"ref": f"b{n}", "repo": repo}} for n, repo in enumerate(repos)]

    def page(query):
        size = min(int(query["per_page"]), 100)
        end = int(query["page"]) * size
        more = {"link": f'<{elsewhere.url}/more>; rel="next"'} if end < len(pulls) else {}
        return reply(pulls[end - size : end], **more)

    github.answers["pulls/list"] = page
    assert list(forge.open_pulls()) == [f"b{n}" for n in range(230)]
    assert (len(github.calls), elsewhere.requests) == (3, [])


@pytest.mark.parametrize("status", OPERATIONS["pulls/get"]["errors"] + [401, 403])
def test_an_error_gives_its_status_and_message_but_never_the_token(github, forge, status):
    github.answers["pulls/get"] = reply({"message": f"No, {TOKEN}"}, status)
    with pytest.raises(ForgeError, match=f"{status} No, REDACTED") as caught:
        forge.get(1)
    assert caught.value.is_general == (status in (401, 500, 503))


def test_a_validation_error_gives_its_details(github, forge):
    errors = [{"resource": "PullRequest", "code": "custom", "message": "No commits between"}]
    github.answers["pulls/create"] = reply({"message": "Validation Failed", "errors": errors}, 422)
    with pytest.raises(ForgeError, match="Validation Failed: No commits between"):
        forge.open("webmend/a-1", "main", "A title", "A body")


def test_a_redirect_is_not_followed_and_a_web_page_is_no_answer(github, forge, serve):
    elsewhere = serve()
    github.answers["pulls/get"] = reply({}, 301, location=elsewhere.url)
    with pytest.raises(ForgeError, match="check the forge's url and repository"):
        forge.get(1)
    assert elsewhere.requests == []
    github.answers["pulls/get"] = Reply("<h1>Sign in</h1>")
    with pytest.raises(ForgeError, match="did not answer as a forge does"):
        forge.get(1)


@pytest.mark.parametrize(
    ("refusal", "seconds"),
    [
        (
            lambda: reply(
                {}, 403, x_ratelimit_remaining=0, x_ratelimit_reset=int(time.time()) + 900
            ),
            900,
        ),
        (lambda: reply({}, 403, retry_after=300), 300),
        (lambda: reply({"message": "You have exceeded a secondary rate limit"}, 403), 60),
        (lambda: reply({}, 429, retry_after=10**9), 3600),
    ],
)
def test_a_rate_limit_says_how_long_it_holds(github, forge, refusal, seconds):
    github.answers["pulls/get"] = refusal()
    with pytest.raises(RateLimitError) as caught:
        forge.get(1)
    assert caught.value.until - time.time() == pytest.approx(seconds, abs=25)


def test_nothing_is_asked_while_a_rate_limit_holds(github, tmp_path):
    policy = f"forge: {github.settings.model_dump_json()}"
    project = write(tmp_path / "crawls", {"repair/policy.yaml": policy})
    git.Repo.init(project.root, initial_branch="main").create_remote("origin", str(project.root))
    commit_files(project, "Start", "repair")
    github.answers["pulls/list"] = reply({}, 429, retry_after=300)
    for _ in range(2):
        [note] = sync(project)
        assert "rate limit holds until" in note
    assert len(github.calls) == 1
