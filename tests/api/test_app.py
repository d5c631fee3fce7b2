"""The endpoint, with the real fetcher behind it and loopback sites as its targets."""

import base64
import gzip
import re
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from tests.support.crawling import CHALLENGE, everything_stored, product, project_for, rows
from tests.support.projects import require, write
from tests.support.web import Reply
from webmend.api.keys import ApiKeys
from webmend.api.server import create_app
from webmend.api.service import ServiceRules
from webmend.crawl.fetcher import find_browser
from webmend.history.tables import ApiCall, Attempt


@pytest.fixture
def site(serve):
    return serve({"/p/1": product(1), "/p/2": product(2, price="")})


@pytest.fixture
def project(tmp_path, site):
    return project_for(tmp_path, site)


@pytest.fixture
def client_for(project, site):
    """Only `site` may be fetched, unless the rules say otherwise."""
    with ExitStack() as stack:

        def start(**rules):
            app = create_app(project, ServiceRules(**{"allowed": [host_of(site)]} | rules))
            return stack.enter_context(TestClient(app, "http://127.0.0.1"))

        yield start


def host_of(site):
    return site.url.removeprefix("http://")


def fetch(client, url, key=None, **options):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return client.get("/fetch", params={"url": url} | options, headers=headers)


def test_a_page_comes_with_its_attempts_which_reach_the_ledger(client_for, project, site):
    client = client_for()
    answer = fetch(client, f"{site.url}/p/1").json()
    assert (answer["outcome"], answer["content"], answer["cost"]) == ("valid", product(1), 1)
    assert [attempt["engine"] for attempt in answer["attempts"]] == ["http"]
    client.__exit__(None, None, None)
    assert [(row.site, row.family) for row in rows(project, Attempt)] == [("shop", "product")]


def test_the_docs_come_from_the_server_itself_and_their_sample_is_accepted(client_for, site):
    client = client_for()
    files = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert any(path.endswith(".js") for path in files)
    assert all(re.match(r"/\w", path) and client.get(path).is_success for path in files)
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    [sample] = schemas["FetchRequest"]["examples"]
    answer = client.post("/fetch", json=sample | {"url": f"{site.url}/p/1"})
    assert answer.json()["outcome"] == "valid"


def test_a_known_family_gives_its_record_or_its_problems(client_for, site):
    client = client_for()
    good, bad = (
        client.post("/fetch", json={"url": f"{site.url}/p/{n}", "record": True}).json()
        for n in (1, 2)
    )
    assert [(r["name"], r["price"]) for r in good["records"]] == [("Stool 1", "12.50")]
    assert (bad["records"], [problem["field"] for problem in bad["problems"]]) == ([], ["price"])


def test_a_failed_page_is_an_answer_without_content(client_for, site):
    site.pages["/p/3"] = CHALLENGE
    answer = fetch(client_for(), f"{site.url}/p/3", record=True).json()
    assert (answer["outcome"], answer["content"], answer["records"]) == ("blocked", None, None)


def test_a_url_is_sent_as_it_was_given(client_for, site):
    fetch(client_for(), f"{site.url}/p/1?next=%2Fp%2F2&q=é#top")
    assert site.paths[-1] == "/p/1?next=%2Fp%2F2&q=%C3%A9"


def test_a_binary_body_comes_as_base64(client_for, site):
    site.pages["/a.png"] = Reply(b"\x89PNG\xff", headers={"Content-Type": "image/png"})
    answer = fetch(client_for(), f"{site.url}/a.png").json()
    assert (answer["encoding"], base64.b64decode(answer["content"])) == ("base64", b"\x89PNG\xff")


def test_a_wrong_request_gets_its_fix(client_for, site):
    client = client_for()
    response = fetch(client, f"{site.url}/p/1", engine="htpp")
    assert (response.status_code, "'http'" in response.text) == (400, True)
    assert client.get("/fetch").status_code == 422
    assert "/fetch" in client.get("/openapi.json").json()["paths"]


def test_once_there_is_a_key_every_call_needs_a_live_one(client_for, project, site):
    client, keys, url = client_for(), ApiKeys(project.state), f"{site.url}/p/1"
    key = keys.add("pricing")
    assert [fetch(client, url, sent).status_code for sent in (None, "wm_x", key)] == [401, 401, 200]
    assert client.get("/usage", headers={"X-API-Key": key}).status_code == 200
    assert key not in keys.path.read_text() + everything_stored(project)
    keys.revoke("pricing")
    assert [fetch(client, url, sent).status_code for sent in (None, key)] == [401, 401]


@pytest.mark.parametrize("header", [{"Sec-Fetch-Site": "cross-site"}, {"Host": "shop.example"}])
def test_without_a_key_a_web_page_is_not_served(client_for, header):
    assert client_for().get("/usage", headers=header).status_code == 403


def test_each_key_has_its_own_limit_and_usage(client_for, project, site):
    client, keys = client_for(key_rate=1), ApiKeys(project.state)
    slow, fast = keys.add("slow"), keys.add("fast", per_minute=5)
    responses = [fetch(client, f"{site.url}/p/1", key) for key in (slow, slow, fast, fast)]
    assert [response.status_code for response in responses] == [200, 429, 200, 200]
    assert 0 < int(responses[1].headers["Retry-After"]) <= 60
    used = client.get("/usage", headers={"X-API-Key": slow}).json()
    assert [used[name] for name in ("requests", "valid", "refused", "cost")] == [2, 1, 1, 1]


def test_a_hosts_limit_is_shared_by_all_keys(client_for, project, site):
    client, keys = client_for(host_rate=1), ApiKeys(project.state)
    statuses = [fetch(client, f"{site.url}/p/1", keys.add(name)).status_code for name in "ab"]
    assert (statuses, site.paths.count("/p/1")) == ([200, 429], 1)


def test_loopback_is_refused_unless_it_is_allowed(client_for, project, site):
    client = client_for(allowed=[])
    response = fetch(client, f"{site.url}/p/1?token=hunter2hunter2")
    assert (response.status_code, site.paths) == (403, [])
    assert "--allow" in response.json()["detail"]
    assert client.get("/usage").json()["refused"] == 1
    assert "hunter2" not in rows(project, ApiCall)[0].url


@pytest.mark.parametrize("path", ["/moved", "/refresh", "/robots.txt"])
def test_the_guard_sees_every_redirect(client_for, serve, path):
    inner = serve({"*": product(1)})
    moved = Reply("", 302, {"Location": f"{inner.url}/"})
    refresh = f'<meta http-equiv="refresh" content="0; url={inner.url}/">'
    outer = serve({"/moved": moved, "/robots.txt": moved, "/refresh": refresh})
    answer = fetch(client_for(allowed=[host_of(outer)]), outer.url + path).json()
    assert (answer["outcome"], inner.paths) == ("blocked", [])
    assert "loopback" in answer["reason"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (lambda _: Reply("x", headers={"Content-Length": 2**30}), "larger than"),
        (
            lambda _: Reply(gzip.compress(bytes(40 << 20), 1), 200, {"Content-Encoding": "gzip"}),
            "decompressed",
        ),
        (lambda _: Reply("", 302, {"Location": "/p/3"}), "redirect loop"),
    ],
)
def test_what_would_never_end_is_refused_at_the_first_attempt(client_for, site, reply, reason):
    site.pages["/p/3"] = reply
    answer = fetch(client_for(), f"{site.url}/p/3").json()
    assert (answer["outcome"], len(answer["attempts"])) == ("unknown", 1)
    assert reason in answer["reason"]


@pytest.mark.slow
def test_the_guard_sees_what_a_browser_asks_for(client_for, project, site, serve):
    require(find_browser(), "install Chromium")
    inner = serve({"*": "inner"})
    site.pages["/moved"] = Reply("", 302, {"Location": f"{inner.url}/redirected"})
    site.pages["/worker.js"] = Reply(
        f"fetch('{inner.url}/worker')", headers={"Content-Type": "text/javascript"}
    )
    site.pages["/p/3"] = product(3).replace(
        "</main>",
        f"""<iframe src="{inner.url}/frame"></iframe><script src="{inner.url}/script"></script>
        <script>fetch('{inner.url}/fetch'); fetch('/moved'); fetch('/own'); new Worker('/worker.js')
        new WebSocket('ws://{host_of(inner)}/socket'); navigator.sendBeacon('{inner.url}/beacon')
        </script></main>""",
    )
    site.pages["/p/4"] = f"<script>location = '{inner.url}/navigated'</script>"
    path = project.site_path("shop")
    write(project.root, {path: path.read_text().replace("[http]", "[browser]")})
    client = client_for()
    outcomes = [fetch(client, f"{site.url}/p/{n}").json()["outcome"] for n in (3, 4)]
    assert {"/own", "/moved", "/worker.js"} <= set(site.paths)
    assert (outcomes, inner.paths) == (["valid", "blocked"], [])
