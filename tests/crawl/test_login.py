import json
import uuid
from urllib.parse import parse_qsl

import pytest

from tests.support.crawling import ABOUT, everything_stored, html, project_for, rows, shop
from tests.support.projects import require
from tests.support.web import Reply
from webmend.crawl.fetcher import find_browser
from webmend.crawl.run import crawl
from webmend.errors import UsageError
from webmend.history.tables import Attempt, Event

USER, PASSWORD = "buyer@oak.example", "corr3ct & h0rse"


class MembersOnly:
    """Each session lasts for `lifetime` pages, and every page names its user and its session."""

    def __init__(self, lifetime):
        self.lifetime, self.pages = lifetime, shop(12)
        self.sessions, self.posts = {}, 0

    def __call__(self, request):
        session = (request.headers["Cookie"] or "").removeprefix("sid=")
        if request.path == "/robots.txt":
            return "User-agent: *\nDisallow: /login"
        if request.path.startswith("/login"):
            return self.accept(request, session) if request.body else self.form()
        if self.sessions.get(session, 0) <= 0:
            return Reply("", 302, {"Location": f"/login?next={request.path}"})
        self.sessions[session] -= 1
        return self.pages[request.path].replace("</main>", f"</main><p>{USER} {session}</p>")

    def form(self):
        session = uuid.uuid4().hex
        inputs = f'<input type="hidden" name="check" value="{session}"><input name="user">'
        page = html(f'{ABOUT}<form action="/login">{inputs}<input name="pw"></form>')
        return Reply(page, headers={"Set-Cookie": f"sid={session}; Path=/"})

    def accept(self, request, session):
        self.posts += 1
        sent = dict(parse_qsl(request.body.decode()))
        if sent != {"check": session, "user": USER, "pw": PASSWORD}:
            return self.form()
        self.sessions[session] = self.lifetime + 1
        return Reply("", 303, {"Location": "/"})


@pytest.fixture
def members(tmp_path, serve, monkeypatch):
    monkeypatch.setenv("SHOP_USER", USER)
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)

    def start(lifetime):
        site = serve({"*": (door := MembersOnly(lifetime))})
        inputs = "{user: '${SHOP_USER}', pw: '${SHOP_PASSWORD}'}"
        login = f"engines: [http]\nlogin: {{url: {site.url}/login, inputs: {inputs}}}"
        return door, project_for(tmp_path, site, login)

    return start


def test_an_expired_login_is_renewed_and_nothing_of_it_is_stored(members):
    door, project = members(lifetime=5)
    run = crawl(project, "shop")
    assert (run.state, run.records, door.posts) == ("complete", 12, 3)
    assert [event.kind for event in rows(project, Event)] == ["login"] * 3
    stored = everything_stored(project)
    assert "Stool 1" in stored
    assert not any(secret in stored for secret in (USER, "h0rse", *door.sessions))


def test_renewals_are_bounded(members):
    door, project = members(lifetime=1)
    run = crawl(project, "shop")
    assert (door.posts, run.records, run.failed) == (4, 3, 9)


def test_a_wrong_password_is_tried_once_and_no_page_is_read_as_a_guest(members, monkeypatch):
    door, project = members(lifetime=99)
    monkeypatch.setenv("SHOP_PASSWORD", "not-this-one")
    run = crawl(project, "shop")
    assert (run.state, run.pages, door.posts) == ("unreachable", 0, 1)
    assert "did not accept the inputs" in run.reason


def test_a_missing_variable_is_named_with_its_line(members, monkeypatch):
    door, project = members(lifetime=99)
    monkeypatch.delenv("SHOP_PASSWORD")
    with pytest.raises(UsageError, match=r"shop.yaml:7: the environment has no SHOP_PASSWORD"):
        crawl(project, "shop")
    assert door.posts == 0


SCRIPTED = """<div id="root"></div><script>
const show = (name) => root.innerHTML = `<form><input name="${name}"><button>Next</button></form>`;
const given = {};
show("user");
root.onsubmit = async (event) => {
  event.preventDefault();
  Object.assign(given, Object.fromEntries(new FormData(event.target)));
  if (!given.pw) return show("pw");
  if ((await fetch("/session", {method: "POST", body: JSON.stringify(given)})).ok) location = "/";
};
</script>"""


@pytest.mark.slow
@pytest.mark.parametrize(("password", "records"), [(PASSWORD, 2), ("not the password", 0)])
def test_a_browser_logs_in_where_the_form_needs_scripts(
    tmp_path, serve, monkeypatch, password, records
):
    require(find_browser(), "install Chromium")
    monkeypatch.setenv("SHOP_PASSWORD", password)
    pages, session = shop(2), f"sid={uuid.uuid4().hex}"

    def accept(request):
        is_right = json.loads(request.body) == {"user": USER, "pw": PASSWORD}
        return Reply("", headers={"Set-Cookie": session}) if is_right else Reply("", 401)

    def page(request):
        is_member = request.headers["Cookie"] == session
        return pages.get(request.path, "") if is_member else Reply("", 401)

    site = serve({"/login": SCRIPTED, "/session": accept, "*": page})
    inputs = f"{{user: {USER}, pw: '${{SHOP_PASSWORD}}'}}"
    login = f"login: {{url: {site.url}/login, engine: browser, inputs: {inputs}}}"
    run = crawl(project := project_for(tmp_path, site, login), "shop")
    assert (run.records, site.paths.count("/session")) == (records, 1)
    assert records or "did not accept" in run.reason
    assert {attempt.engine for attempt in rows(project, Attempt)} <= {"http"}
    assert password not in everything_stored(project)


def test_a_logins_engine_must_be_one_of_the_sites(tmp_path, serve):
    site = serve()
    login = f"engines: [http]\nlogin: {{url: {site.url}/, engine: browser, inputs: {{a: b}}}}"
    with pytest.raises(UsageError, match="there is no engine 'browser'"):
        crawl(project_for(tmp_path, site, login), "shop")
