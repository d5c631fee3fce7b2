"""robots.txt, Retry-After, sitemaps, and what must not be sent in clear."""

import gzip
import time

import pytest

from tests.support.crawling import (
    fetch,
    in_turn,
    listing,
    product,
    project_for,
    shop,
    with_settings,
)
from tests.support.projects import require, webmend, write
from tests.support.tls import secure
from tests.support.web import Reply
from webmend.crawl.fetcher import Fetcher, find_browser
from webmend.crawl.run import crawl
from webmend.repair.health.verdict import alarms_of, judge

KEYED = "engines: [http]\nheaders: {X-Api-Key: k3y-of-the-shop}\ncookies: {region: uk}"


def urlset(*urls):
    return f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>"


def hang_up(request):
    request.connection.shutdown(2)
    return ""


@pytest.mark.parametrize(
    ("reply", "why"), [(Reply("", 500), "status 500"), (hang_up, "network_error")]
)
def test_an_unreachable_robots_txt_forbids_everything_and_the_run_says_why(
    tmp_path, serve, reply, why
):
    site = serve(shop(2) | {"/robots.txt": reply})
    run = crawl(project := project_for(tmp_path, site), "shop")
    assert (run.state, set(site.paths)) == ("unreachable", {"/robots.txt"})
    assert "robots.txt cannot be read" in run.reason and why in run.reason
    site.pages["/robots.txt"] = Reply("", 403)
    assert crawl(project, "shop", resume=True).records == 2


def test_only_the_cache_answers_while_robots_txt_is_unreachable(tmp_path, serve):
    site = serve(shop(2) | {"/p/1": Reply("", 500)})
    project = with_settings(project_for(tmp_path, site), "HTTPCACHE_ENABLED = True")
    assert crawl(project, "shop").records == 1
    site.pages |= shop(2) | {"/robots.txt": Reply("", 500)}
    site.requests.clear()
    assert (crawl(project, "shop").records, set(site.paths)) == (1, {"/robots.txt"})


def test_a_robots_txt_that_fails_once_costs_one_retry(tmp_path, serve):
    robots = in_turn(Reply("", 503), "User-agent: *\nDisallow: /p/1")
    site = serve(shop(2) | {"/robots.txt": robots})
    assert crawl(project_for(tmp_path, site), "shop").state == "complete"
    assert site.paths == ["/robots.txt", "/robots.txt", "/", "/p/0"]


def test_robots_txt_is_followed_to_another_host_without_the_sites_keys(tmp_path, serve):
    other = serve({"/rules": "User-agent: *\nDisallow: /p/1"})
    site = serve(shop(2) | {"/robots.txt": Reply("", 301, {"Location": f"{other.url}/rules"})})
    assert crawl(project_for(tmp_path, site, KEYED), "shop").records == 1
    assert [(r.headers["X-Api-Key"], r.headers["Cookie"]) for r in other.requests] == [(None, None)]


@pytest.mark.parametrize("where", ["headers", "middleware", "middleware for products"])
def test_rules_are_matched_against_the_agent_that_is_sent(tmp_path, serve, where):
    rules = "User-agent: oakbot\nDisallow: /p/0\n\nUser-agent: *\nDisallow: /p/1"
    site = serve(shop(2) | {"/robots.txt": rules})
    headers = "\nheaders: {user-agent: oakbot/2}" * (where == "headers")
    project = project_for(tmp_path, site, f"engines: [http]{headers}")
    source = f"""
        DOWNLOADER_MIDDLEWARES = {{"HERE.Agent": 600}}
        class Agent:
            def process_request(self, request):
                if {where == "middleware"} or "/p/" in request.url:
                    request.headers["User-Agent"] = "oakbot/2"
    """
    crawl(project if headers else with_settings(project, source), "shop")
    assert "/" in site.paths and "/p/0" not in site.paths
    assert "/p/1" in site.paths or where == "middleware for products"


@pytest.mark.parametrize("status", [429, 503, 500, 403])
def test_a_retry_after_past_max_wait_ends_the_crawl_and_binds_its_resume(tmp_path, serve, status):
    site = serve(shop(6) | {"/p/1": Reply("", status, {"Retry-After": 86400})})
    project = project_for(tmp_path, site, politeness="delay: 0.05, concurrency: 1")
    for resume in (False, True):
        run = crawl(project, "shop", resume=resume)
        assert run.state == "unreachable" and "Retry-After" in run.reason
        assert site.paths == ["/robots.txt", "/", "/p/0", "/p/1"]


@pytest.mark.slow
def test_a_crawl_that_was_turned_away_is_resumed_when_its_time_has_come(tmp_path, serve):
    site = serve(shop(6) | {"/p/1": in_turn(Reply("", 429, {"Retry-After": 2}), product(1))})
    project = project_for(tmp_path, site, politeness="delay: 0, max_wait: 1")
    assert crawl(project, "shop").state == "unreachable"
    time.sleep(2)
    run = crawl(project, "shop", resume=True)
    assert (run.state, run.records) == ("complete", 6)


def test_fetches_do_not_sleep_through_a_long_retry_after(tmp_path, serve):
    site = serve(shop(2) | {"/p/0": Reply("", 429, {"Retry-After": 86400})})
    with Fetcher(project_for(tmp_path, site), "shop") as fetcher:
        results = [fetcher.fetch_all([f"{site.url}/p/{number}"])[0] for number in range(2)]
    assert [fetched.outcome for fetched in results] == ["rate_limited"] * 2
    assert site.paths == ["/robots.txt", "/p/0"]


@pytest.mark.parametrize(
    "pages",
    [{}, {"/map.xml": listing()}, {"/robots.txt": "User-agent: *\nDisallow: /map"}],
    ids=["missing", "no sitemap", "forbidden"],
)
def test_a_sitemap_that_is_not_read_is_a_failure_and_an_alarm(tmp_path, serve, pages):
    site = serve(shop(2) | pages)
    project = project_for(tmp_path, site, f"engines: [http]\nsitemaps: {site.url}/map.xml")
    run = crawl(project, "shop")
    [alarm] = alarms_of(judge(project, run))
    assert (run.failed, alarm.family, alarm.urls) == (1, ":sitemap", [f"{site.url}/map.xml"])
    site.pages |= {"/map.xml": urlset(), "/robots.txt": ""}
    assert judge(project, crawl(project, "shop")).healthy


@pytest.mark.slow
def test_a_missing_sitemap_is_a_case_for_a_person(tmp_path, serve):
    site = serve(shop(2))
    project = project_for(tmp_path, site, f"engines: [http]\nsitemaps: {site.url}/map.xml")
    assert "sitemaps could not be read" in webmend(project, "crawl", "shop", expect=1).stdout
    assert "needs_person" in webmend(project, "repair", expect=1).stdout


def test_a_sitemap_on_another_host_is_read_without_the_sites_keys(tmp_path, serve):
    other = serve()
    site = serve(shop(1) | {"/": listing(), "/robots.txt": f"Sitemap: {other.url}/index.xml"})
    other.pages |= {
        "/index.xml": "<sitemapindex><sitemap><loc>/a.xml</loc></sitemap></sitemapindex>",
        "/a.xml": urlset(f"{site.url}/p/0", f"{other.url}/p/1"),
    }
    run = crawl(project_for(tmp_path, site, f"{KEYED}\nsitemaps: {site.url}/robots.txt"), "shop")
    assert (run.records, run.failed, other.paths) == (1, 0, ["/robots.txt", "/index.xml", "/a.xml"])
    assert {(r.headers["X-Api-Key"], r.headers["Cookie"]) for r in other.requests} == {(None, None)}


@pytest.mark.slow
@pytest.mark.parametrize(("megabytes", "packed"), [(49, False), (49, True), (51, True)])
def test_a_sitemap_may_be_50_mb(tmp_path, serve, megabytes, packed):
    site = serve(shop(1) | {"/": listing()})
    filler = f"<url><loc>https://elsewhere.example/</loc></url>{' ' * 2**16}" * megabytes * 16
    body = urlset(f"{site.url}/p/0").replace("<url>", f"{filler}<url>").encode()
    headers = {"Content-Type": "application/xml"} | ({"Content-Encoding": "gzip"} if packed else {})
    site.pages["/map.xml"] = Reply(gzip.compress(body, 1) if packed else body, headers=headers)
    project = project_for(tmp_path, site, f"engines: [http]\nsitemaps: {site.url}/map.xml")
    run = crawl(project, "shop")
    assert (run.records, run.failed) == ((1, 0) if megabytes < 50 else (0, 1))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["http", "browser"])
def test_a_password_for_https_is_never_sent_over_http(tmp_path, serve, engine):
    require(engine == "http" or find_browser(), "install Chromium")
    site = serve(shop(3))
    plain = site.url
    secure(site, tmp_path, also_plain=True)
    site.pages["/p/1"] = Reply("", 302, {"Location": f"{plain}/p/1?plain"})
    site.pages["/p/1?plain"] = product(1)
    project = project_for(tmp_path, site, f"engines: [{engine}]\nca_bundle: ca.pem")
    path = project.site_path("shop")
    write(tmp_path, {path: path.read_text().replace("https://", "https://ann:s3cret-word@")})
    for url in (f"{plain}/p/0", f"{site.url}/p/1"):
        assert fetch(project, url).outcome == "valid"
    sent = {r.path: bool(r.headers["Authorization"]) for r in site.requests if "/p/" in r.path}
    assert sent == {"/p/0": False, "/p/1": True, "/p/1?plain": False}


def test_a_login_form_that_posts_over_http_is_not_sent(tmp_path, serve):
    site = serve(shop(1))
    site.pages["/login"] = f'<form action="{site.url}/session"><input name="pw"></form>'
    secure(site, tmp_path, also_plain=True)
    login = f"ca_bundle: ca.pem\nlogin: {{url: {site.url}/login, inputs: {{pw: s3cret-word}}}}"
    assert "in clear" in fetch(project_for(tmp_path, site, login), site.url).reason
    assert site.paths == ["/login"]
