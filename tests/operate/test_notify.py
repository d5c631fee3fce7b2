import json

from tests.support.projects import write
from tests.support.web import Reply
from webmend.history.cases import Cases
from webmend.operate.notify import exchange, notify


def project_with(tmp_path, url, style="json"):
    project = write(
        tmp_path, {"repair/policy.yaml": f"webhooks: [{{url: '{url}', style: {style}}}]"}
    )
    return project, Cases(project.state)


def received(hook):
    return [json.loads(request.body) for request in hook.requests]


def test_each_turn_of_an_incident_is_sent_once(serve, tmp_path):
    hook = serve({"*": "ok"})
    project, cases = project_with(tmp_path, hook.url)
    case = cases.open("selectors", "shop", "product", "price fails")
    for state in ("needs_person", "open", "needs_person", "resolved"):
        cases.move(case, state, "why")
        assert notify(project) == []
    assert [news["event"] for news in received(hook)] == ["opened", "needs_person", "resolved"]


def test_news_that_was_refused_is_sent_later_and_the_address_is_never_shown(
    serve, tmp_path, monkeypatch
):
    hook = serve({"*": Reply("down", 500)})
    monkeypatch.setenv("HOOK", f"{hook.url}/T0/secret-path")
    project, cases = project_with(tmp_path, "${HOOK}")
    cases.open("selectors", "shop", "product", "price fails")
    assert notify(project) == ["webhook 1: status 500"]
    hook.pages["*"] = "ok"
    assert notify(project) == notify(project) == []
    assert hook.paths == ["/T0/secret-path"] * 2


def test_news_that_was_refused_is_a_warning_like_trouble_with_the_forge(serve, tmp_path):
    project, cases = project_with(tmp_path, serve({"*": Reply("down", 500)}).url)
    cases.open("selectors", "shop", "product", "price fails")
    assert exchange(project) == ["warning: webhook 1: status 500"]


def test_scraped_text_mentions_nobody_in_slack(serve, tmp_path):
    hook = serve({"*": "ok"})
    project, cases = project_with(tmp_path, hook.url, "slack")
    cases.open("selectors", "shop", "product", "all records give <!channel>")
    notify(project)
    [message] = received(hook)
    assert "&lt;!channel&gt;" in message["text"] and "<!" not in json.dumps(message)


def test_a_case_that_was_reopened_is_resolved_anew(serve, tmp_path):
    hook = serve({"*": "ok"})
    project, cases = project_with(tmp_path, hook.url)
    case = cases.open("selectors", "shop", "product", "price fails")
    for state in ("resolved", "open", "resolved"):
        cases.move(case, state, "why")
    assert notify(project) == notify(project) == []
    assert [news["event"] for news in received(hook)] == ["opened", "resolved", "resolved"]
