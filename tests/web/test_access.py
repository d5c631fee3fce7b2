"""The guard covers the review pages and whatever stands behind them, as Dagster does."""

import re

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.projects import webmend
from webmend.api.keys import ApiKeys
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.orchestration.attribution import REVIEWER_HEADER, reviewer_in

CASE = "shop-product-1"
HTML = {"Accept": "text/html"}


async def _who(request):
    return PlainTextResponse(str(reviewer_in(request.headers.get(REVIEWER_HEADER))))


async def _greet(socket):
    await socket.accept()
    await socket.send_text("hello")
    await socket.close()


BEHIND = Starlette(
    routes=[Route("/graphql", _who, methods=["GET", "POST"]), WebSocketRoute("/ws", _greet)]
)


@pytest.fixture
def client(project, pages):
    def make(**rules):
        origin = pages(project, BEHIND, **rules).removesuffix("/review")
        return httpx2.Client(base_url=origin, trust_env=False, timeout=120)

    return make


@pytest.mark.parametrize("path", ["/review/", "/graphql"])
def test_a_foreign_host_is_refused(client, path):
    http = client()
    for host in ("rebound.test", "127.0.0.1.rebound.test", "localhost@rebound.test", "10.1.2.3"):
        assert http.get(path, headers={"Host": host}).status_code == 421
    for host in ("localhost:3000", "127.0.0.1", "[::1]:3000"):
        assert http.get(path, headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("path", ["/review/new", "/graphql"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Cookie": "webmend_key=x"},
    ],
)
def test_a_post_from_another_page_is_refused(client, path, headers):
    assert client().post(path, headers=headers).status_code == 403


def test_another_site_may_link_here_but_not_to_a_query(client):
    http, link = client(), {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert http.get("/review/", headers=link).status_code == 200
    assert http.get("/graphql?query=mutation", headers=link).status_code == 403
    assert http.get("/review/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
    assert http.get("/graphql?query=mutation").status_code == 403
    assert http.post("/graphql").status_code == 200  # as a program on this machine sends it


def test_a_web_socket_from_another_page_is_refused(client):
    origin = str(client().base_url).rstrip("/")
    address = f"{origin.replace('http', 'ws')}/ws"
    with connect(address, origin=origin, proxy=None) as socket:
        assert socket.recv() == "hello"
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="http://other.test", proxy=None)


@pytest.mark.slow
def test_beyond_loopback_a_key_is_needed_and_names_the_reviewer(project, client, broken):
    broken()
    key = webmend(project, "keys", "add", "reviewer-1", "--review").stdout.strip()
    for_fetching = ApiKeys(project.state).add("caller")
    http = client(server_names=["review.test"])
    http.headers |= {"Host": "review.test", "Origin": "http://review.test"}
    assert http.post("/graphql").status_code == 401
    assert (
        http.post("/graphql", headers={"Authorization": f"Bearer {for_fetching}"}).status_code
        == 401
    )
    assert http.post("/graphql", headers={"Authorization": f"Bearer {key}"}).text == "reviewer-1"
    asked = http.get(f"/review/cases/{CASE}", headers=HTML)
    assert asked.headers["location"].startswith("/review/sign-in?next=")
    assert http.post("/review/sign-in", data={"key": "wrong"}).status_code == 401

    for onward in ("//other.test/", "/\\other.test", "/%67raphql?query=mutation"):
        signed_in = http.post("/review/sign-in", data={"key": key, "onward": onward})
        assert signed_in.headers["location"] == "/review/"
    http.headers["Cookie"] = signed_in.headers["set-cookie"].partition(";")[0]
    seen = re.search(r'name="seen" value="(\w+)"', http.get(f"/review/cases/{CASE}").text)[1]
    http.post(f"/review/cases/{CASE}/decision", data={"decision": "approve", "seen": seen})
    [approved] = Ledger(project.state).rows(Event, "kind = 'case_approved'")
    assert approved.actor == "reviewer-1"

    webmend(project, "keys", "revoke", "reviewer-1", "--review")
    assert http.post("/graphql").status_code == 401


def test_only_a_trusted_proxy_can_name_the_user(client):
    named = {"X-User": "Prüfer 1".encode()}
    trusted = client(user_header="X-User")
    assert trusted.post("/graphql", headers=named).text == "Prüfer 1"
    assert trusted.post("/graphql").status_code == 401
    assert trusted.post("/graphql", headers=[("X-User", "a"), ("X-User", "b")]).status_code == 401
    elsewhere = client(user_header="X-User", proxies=["10.0.0.0/24"])
    forwarded = named | {"X-Forwarded-For": "10.0.0.5"}
    assert elsewhere.post("/graphql", headers=forwarded).status_code == 401
    assert client().post("/graphql", headers={REVIEWER_HEADER: "name=other"}).text == "None"


def test_a_shared_server_shows_no_private_address_as_a_new_site(client, serve):
    site = serve({"/": "<h1>Inside</h1>"})
    http = client(user_header="X-User")
    answer = http.post("/review/new", data={"name": "in", "url": site.url}, headers={"X-User": "a"})
    assert (answer.status_code, site.paths) == (400, [])
    assert "loopback address" in answer.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--server-name", "review.test"], "keys add NAME --review"),
        (["--proxy", "10.0.0.5"], "needs --user-header"),
        (["--user-header", "X-User", "--proxy", "gateway"], "is no address"),
    ],
)
def test_a_server_that_would_be_open_does_not_start(project, options, said):
    assert said in webmend(project, "ui", *options, expect=2).stderr
