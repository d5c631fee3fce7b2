import pytest

from tests.support.projects import write
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.errors import UsageError

SITE = "start_urls: [https://www.shop.example/]\nfamilies: {all: {match: ^/}}\n"


def load(root, settings):
    return RetrievalPlan.load(write(root, {"spiders/shop.yaml": SITE + settings}), "shop")


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("engines: [htp]", "no engine 'htp'"),
        ("engines: {http: {wait_for: h1}}", "has no 'wait_for'"),
        ("engines: {browser: {click: '<<'}}", "invalid selector"),
        ("engines: {own: {handler: no.such.Handler}}", "cannot load the handler"),
        ("politeness: {concurency: 2}", "did you mean 'concurrency'"),
        ("politeness: {delay: .inf}", "delay"),
        ('headers: {X-A: "a\\r\\nX-B: b"}', "cannot be sent"),
        ("proxy: localhost", "not a proxy address"),
        ("proxy: http://a:port", "not a proxy address"),
        ("engines: {own: {handler: a.B, ca_bundle: ca.pem}}", "a handler cannot use"),
        ("ca_bundle: missing.pem", "cannot use"),
        ("hosts: https://shop.example", "not a host"),
        ("locale: english", "unknown locale"),
        ("schedule: 61 * * * *", "bad minute"),
        ("schedule: daily", "five fields"),
        ("schedule: {cron: '@daily', timezone: Europe/Londn}", "Europe/London"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(tmp_path, settings, problem):
    with pytest.raises(UsageError, match=rf"(?s)shop.yaml:3: .*{problem}"):
        load(tmp_path, settings)


@pytest.mark.parametrize(
    ("url", "covered"),
    [
        ("http://shop.example/a", True),
        ("https://img.cdn.example:8443/a", True),
        ("https://shop.example:8443/", False),
        ("https://blog.shop.example/", False),
        ("https://shop.example@other.example/", False),
        ("ftp://shop.example/", False),
    ],
)
def test_a_site_covers_its_own_hosts(tmp_path, url, covered):
    assert load(tmp_path, "hosts: '*.cdn.example'").covers(url) is covered


def test_an_engines_version_follows_its_settings_but_not_its_secrets(tmp_path, monkeypatch):
    def version(settings, token):
        monkeypatch.setenv("TOKEN", token)
        return load(tmp_path, f"headers: {{X-Key: '${{TOKEN}}'}}\n{settings}").versions["http"]

    assert version("", "one") == version("", "two") != version("timeout: 5", "one")
