"""Both search services, at the wire."""

import time

import pytest

from tests.support.projects import write
from tests.support.searches import KEY, parameters, reply, searxng, serpapi
from tests.support.web import Reply
from webmend.discover.search import SearchError, search
from webmend.errors import UsageError
from webmend.project.search import SearchSettings

SERVICES = {"searxng": searxng, "serpapi": serpapi}
both = pytest.mark.parametrize("kind", SERVICES)
A, B, C = (f"https://{name}.example/" for name in "abc")


@pytest.fixture
def ask(serve, monkeypatch):
    monkeypatch.setenv("SERPAPI_API_KEY", KEY)

    def ask(kind, *pages, max_queries=5, **options):
        ask.service = serve(SERVICES[kind](*pages, **options))
        return search(SearchSettings(kind=kind, url=ask.service.url), "oak & ash", max_queries)

    return ask


def test_searxng_is_paged_until_a_page_is_empty_and_gets_no_key(ask):
    found = ask("searxng", [A, B], [B, None, C])
    assert (found.urls, found.queries, found.warnings) == ([A, B, C], 3, [])
    assert list(map(parameters, ask.service.requests)) == [
        {"q": "oak & ash", "format": "json", "pageno": number} for number in "123"
    ]


def test_serpapi_is_paged_while_it_names_a_next_page(ask):
    assert ask("serpapi", [A, B], [C]).urls == [A, B, C]
    assert list(map(parameters, ask.service.requests)) == [
        {"engine": "google", "q": "oak & ash", "start": start, "api_key": KEY}
        for start in ("0", "10")
    ]


@both
def test_the_budget_of_queries_holds(ask, kind):
    assert ask(kind, [A], [B], [C], max_queries=2).urls == [A, B]
    assert len(ask.service.requests) == 2


@both
def test_a_page_with_nothing_new_ends_the_search(ask, kind):
    assert ask(kind, [A], [A], [B]).urls == [A]


@both
def test_no_results_are_no_error(ask, kind):
    found = ask(kind, [])
    assert (found.urls, found.queries, found.warnings) == ([], 1, [])


@both
def test_a_later_failure_keeps_the_earlier_results(ask, kind):
    found = ask(kind, [A], Reply("Too Many Requests", 429))
    assert found.urls == [A]
    assert "gave 429" in found.warnings[0]


def test_unresponsive_engines_are_a_warning_with_results_and_a_failure_without(ask):
    down = [["brave", "Suspended: too many requests"], ["google", "timeout"]]
    [warning] = ask("searxng", [A], [B], max_queries=2, unresponsive=down).warnings
    assert "brave (Suspended: too many requests), google (timeout)" in warning
    with pytest.raises(SearchError, match="google"):
        ask("searxng", [], unresponsive=down)


FAILED = {"search_metadata": {"status": "Error"}, "error": "We couldn't get valid results."}


@pytest.mark.parametrize(
    ("kind", "answer", "error", "words"),
    [
        ("searxng", Reply("<h1>Forbidden</h1>", 403), UsageError, "add json to search.formats"),
        ("searxng", Reply("Too Many Requests", 429), UsageError, "pass_ip"),
        ("searxng", reply({"error": "No query"}, 400), UsageError, "400 No query"),
        ("searxng", reply({"error": "search error"}, 500), SearchError, "500 search error"),
        ("searxng", Reply("<html>A blog</html>"), UsageError, "did not answer as searxng"),
        ("searxng", reply({"results": "none"}), UsageError, "did not answer as searxng"),
        ("serpapi", reply({"error": "Missing query `q`"}, 400), UsageError, "Missing query"),
        ("serpapi", reply({"error": "Deleted"}, 403), UsageError, "SERPAPI_API_KEY"),
        ("serpapi", reply({"error": "Run out of searches."}, 429), SearchError, "out of searches"),
        ("serpapi", reply(FAILED, 503), SearchError, "valid results"),
        ("serpapi", reply(FAILED), SearchError, "ended as Error"),
        ("serpapi", reply([]), UsageError, "did not answer as serpapi"),
        ("serpapi", reply({"error": f"No\x1b\n{KEY}!"}, 500), SearchError, "No REDACTED!"),
    ],
)
def test_a_refusal_is_explained(ask, kind, answer, error, words):
    with pytest.raises(error, match=words):
        ask(kind, answer)
    assert len(ask.service.requests) == 1


def test_a_wrong_key_is_named_by_its_variable_and_a_missing_one_costs_no_query(ask, monkeypatch):
    monkeypatch.setenv("SERPAPI_API_KEY", "mistaken-key")
    with pytest.raises(UsageError, match=r"(?s)401 Invalid API key.*SERPAPI_API_KEY") as raised:
        ask("serpapi", [A])
    assert "mistaken-key" not in str(raised.value)
    monkeypatch.delenv("SERPAPI_API_KEY")
    with pytest.raises(UsageError, match="SERPAPI_API_KEY holds no key"):
        ask("serpapi", [A])
    assert ask.service.requests == []


def test_the_key_follows_no_redirect(ask, serve):
    other = serve()
    with pytest.raises(UsageError, match="302"):
        ask("serpapi", Reply("", 302, {"Location": f"{other.url}/?api_key={KEY}"}))
    assert other.requests == []


def test_a_silent_service_is_given_up(serve):
    silent = serve({"*": lambda _: time.sleep(0.5) or ""})
    with pytest.raises(SearchError, match="no answer from"):
        search(SearchSettings(kind="searxng", url=silent.url, timeout=0.1), "oak", 1)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("{kind: searxng}", "no default address"),
        ("{kind: searxng, url: 'http://me:hunter22@localhost'}", "no user or token"),
        ("{kind: serpapi, key_env: hunter22}", "not a variable's name"),
    ],
)
def test_a_wrong_setting_is_refused_without_quoting_it(tmp_path, setting, words):
    with pytest.raises(UsageError, match=words) as raised:
        write(tmp_path, {"repair/policy.yaml": f"search: {setting}"}).policy()
    assert "hunter22" not in str(raised.value)
