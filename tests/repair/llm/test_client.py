"""The client, through each provider's real SDK."""

import json
import threading
from datetime import timedelta

import pytest
from pydantic import BaseModel

from tests.support.models import JSON, KEY, Down, Say, Use
from tests.support.projects import write
from tests.support.web import Reply
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import ModelCall, now
from webmend.repair.llm import Client, Finished, NoAnswerError, Tool
from webmend.repair.proposers.answer import SelectorAnswer
from webmend.repair.proposers.interface import UnavailableError
from webmend.repair.strategy.model import StrategyAnswer
from webmend.scout.model import Drafted

both_providers = pytest.mark.parametrize("provider", ["anthropic", "openai"])


class Word(BaseModel):
    word: str


OAK = Say({"word": "oak"})
TOOLS = [
    Tool("shout", "Gives the word in capitals", Word, lambda given: given.word.upper()),
    Tool("finish", "Ends with a word", Word, lambda given: Finished(given.word)),
]


def endpoint(server, provider="anthropic", **settings):
    url = server.url + ("/v1" if provider == "openai" else "")
    return {
        "provider": provider,
        "model": f"{provider}-1",
        "base_url": url,
        "retries": 0,
    } | settings


@pytest.fixture
def project_with(tmp_path):
    def make(*endpoints, **settings):
        policy = json.dumps({"model": {"endpoints": endpoints, **settings}}, indent=1)
        return write(tmp_path, {"repair/policy.yaml": policy})

    return make


def ask(project, case_id="case-1", parts=("Pages", "Question")):
    return Client.of(project, case_id).ask("Rules", parts, Word).word


def calls(project):
    return Ledger(project.state).rows(ModelCall, "true")


def outcomes(project):
    return [call.outcome for call in calls(project)]


def test_without_a_key_there_is_no_client():
    assert Client.of() is None


@pytest.mark.slow
def test_the_sdks_two_variables_are_enough(serve_model):
    model = serve_model(OAK)
    assert ask(None) == "oak"
    assert KEY in str(model.requests[0].headers)
    assert model.bodies[0]["model"].startswith("claude-")


def test_a_policy_may_name_only_the_model(serve_model, tmp_path):
    model = serve_model(OAK)
    ask(write(tmp_path, {"repair/policy.yaml": "model: claude-haiku-5-5"}))
    assert model.bodies[0]["model"] == "claude-haiku-5-5"


def test_claude_gets_a_schema_and_caches_all_but_the_last_part(serve_model):
    model = serve_model(OAK)
    ask(None, parts=["Schema", "Pages", "Question"])
    [body] = model.bodies
    assert body["output_config"]["format"]["schema"]["required"] == ["word"]
    blocks = [*body["system"], *body["messages"][0]["content"]]
    assert [block["text"] for block in blocks if "cache_control" in block] == ["Rules", "Pages"]


@pytest.mark.slow
def test_a_compatible_server_gets_a_strict_schema_and_no_key_meant_for_openai(
    serve_model, project_with, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    model = serve_model(OAK)
    assert ask(project_with(endpoint(model, "openai"))) == "oak"
    assert model.bodies[0]["response_format"]["json_schema"]["strict"] is True
    assert "meant-for-openai" not in str(model.requests[0].headers)


@both_providers
def test_tokens_and_cost_reach_the_ledger(serve_model, project_with, provider):
    model = serve_model(Say({"word": "oak"}, input_tokens=2000, cached_tokens=10_000))
    prices = {"input": 2, "output": 10, "cache_read": 0.2}
    ask(project := project_with(endpoint(model, provider, prices=prices)))
    [call] = calls(project)
    assert (call.case_id, call.model, call.outcome) == ("case-1", f"{provider}-1", "answered")
    assert (call.input_tokens, call.cache_read_tokens, call.output_tokens) == (2000, 10_000, 100)
    assert call.cost == pytest.approx(0.004 + 0.002 + 0.001)


@both_providers
@pytest.mark.parametrize(
    ("reply", "outcome", "explanation"),
    [
        (Say("", "refusal"), "refusal", "declined"),
        (Say('{"word": "o', "max_tokens"), "max_tokens", "max_output_tokens"),
        (Say("", "model_context_window_exceeded"), None, "page_characters"),
        (Say("", "schema_enforcement_failed"), None, "format"),
        (Say({"word": "oak"}, "pause_turn"), None, "pause_turn"),
        (Say("It is oak."), "malformed", "format"),
        (Say({"tree": "oak"}), "malformed", "format"),
    ],
)
def test_a_reply_that_is_no_answer_is_explained_and_paid_for(
    serve_model, project_with, provider, reply, outcome, explanation
):
    project = project_with(endpoint(serve_model(reply), provider))
    with pytest.raises(NoAnswerError, match=explanation):
        ask(project)
    [call] = calls(project)
    assert call.outcome == (outcome or reply.stop)
    assert call.cost > 0


@both_providers
def test_an_answer_in_a_code_fence_is_read(serve_model, project_with, provider):
    model = serve_model(Say('Here it is:\n```json\n{"word": "oak"}\n```'))
    assert ask(project_with(endpoint(model, provider))) == "oak"


@both_providers
def test_a_long_retry_after_is_not_slept_through(serve_model, project_with, provider):
    model = serve_model(Reply("{}", 429, JSON | {"Retry-After": 121}), OAK)
    with pytest.raises(UnavailableError):
        ask(project_with(endpoint(model, provider, retries=2)))


@both_providers
@pytest.mark.parametrize(
    "reply",
    [
        Down(529),
        Down(429),
        Down(401),
        Reply("<html>A proxy's page</html>"),
        Reply("{", 200, JSON),
        Reply("[]", 200, JSON),
        Reply("{}", 200, JSON),
        Reply('{"usage": 1, "content": [1], "choices": [{}]}', 200, JSON),
    ],
)
def test_anything_but_a_message_is_an_outage(serve_model, project_with, provider, reply):
    project = project_with(endpoint(serve_model(reply), provider))
    with pytest.raises(UnavailableError):
        ask(project)
    assert outcomes(project) == ["outage"]


def test_an_overloaded_endpoint_is_retried(serve_model, project_with):
    assert ask(project_with(endpoint(serve_model(Down(), OAK), retries=1))) == "oak"


def test_endpoints_are_asked_in_order_until_one_answers(serve_model, project_with):
    down, unwilling, willing, spare = map(serve_model, (Down(), Say("", "refusal"), OAK, OAK))
    keyless = endpoint(spare, key_env="A_KEY_THAT_IS_NOT_SET")
    order = [keyless, endpoint(down), endpoint(unwilling), endpoint(willing, "openai")]
    assert ask(project := project_with(*order, endpoint(spare))) == "oak"
    assert outcomes(project) == ["outage", "refusal", "answered"]
    assert not spare.requests


@pytest.mark.parametrize("budget", [{"case_tokens": 5000}, {"case_dollars": 0.062}])
def test_each_case_has_its_own_budget(serve_model, project_with, budget):
    model = serve_model(OAK, OAK)
    project = project_with(endpoint(model), budget=budget)
    ask(project)
    with pytest.raises(UnavailableError, match=f"budget.{next(iter(budget))}"):
        ask(project)
    assert ask(project, "case-2") == "oak"
    assert outcomes(project) == ["answered", "over_budget", "answered"]


@pytest.mark.parametrize("budget", [{"day_tokens": 5000}, {"day_dollars": 0.062}])
def test_a_days_budget_covers_every_case_and_no_earlier_day(serve_model, project_with, budget):
    model = serve_model(OAK, OAK)
    project = project_with(endpoint(model), budget=budget)
    ask(project)
    with pytest.raises(UnavailableError, match=f"budget.{next(iter(budget))}"):
        ask(project, "case-2")
    assert len(model.requests) == 1


def test_yesterdays_calls_leave_todays_budget_whole(serve_model, project_with):
    project = project_with(endpoint(serve_model(OAK)))
    yesterday = now() - timedelta(days=1)
    facts = {"case_id": None, "provider": "anthropic", "model": "m", "outcome": "answered"}
    Ledger(project.state).add(ModelCall(time=yesterday, cost=99, **facts))
    assert ask(project) == "oak"


def test_a_free_endpoint_takes_over_when_the_money_is_spent(serve_model, project_with):
    paid, free = serve_model(OAK), serve_model(OAK)
    local = endpoint(free, "openai", prices={"input": 0, "output": 0})
    assert ask(project_with(endpoint(paid), local, budget={"day_dollars": 0})) == "oak"
    assert not paid.requests


def test_the_key_reaches_neither_a_prompt_nor_an_error(serve_model):
    model = serve_model(Down(401, f"invalid x-api-key {KEY}"))
    with pytest.raises(UnavailableError) as raised:
        ask(None, parts=[f"A page that echoes {KEY}"])
    assert KEY not in model.prompts[0] + str(raised.value)


@both_providers
def test_a_conversation_runs_tools_until_one_finishes(serve_model, project_with, provider):
    several = [("shout", {"word": "ash"}), ("shout", {"tree": 1}), ("whisper", {})]
    model = serve_model(Say("I will try.", "tool_use", calls=several), Use("finish", {"word": "x"}))
    client = Client.of(project_with(endpoint(model, provider)))
    assert client.converse("Rules", ["Question"], TOOLS, 5) == "x"
    for result in ("ASH", "Field required", "no tool 'whisper'"):
        assert result in model.prompts[1]


def test_a_conversation_goes_on_with_another_provider(serve_model, project_with):
    first = serve_model(Use("shout", {"word": "ash"}), Down())
    second = serve_model(Use("finish", {"word": "elm"}))
    client = Client.of(project_with(endpoint(first), endpoint(second, "openai")))
    assert client.converse("Rules", ["Question"], TOOLS, 5) == "elm"
    assert "ASH" in second.prompts[0]


@pytest.mark.parametrize(
    ("reply", "why"), [(Use("shout", {"word": "a"}), "after 3 turns"), (Say("No."), "No.")]
)
def test_a_conversation_without_a_result_ends(serve_model, reply, why):
    serve_model(*[reply] * 9)
    with pytest.raises(NoAnswerError, match=why):
        Client.of().converse("Rules", ["Question"], TOOLS, 3)


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        ({"provider": "openai"}, "add 'model"),
        ({"base_url": "localhost:8080"}, "http://"),
        ({"key_env": "sk-ant-a-key-itself"}, "environment variable"),
    ],
)
def test_a_wrong_endpoint_names_its_line_and_its_fix(project_with, wrong, fix):
    with pytest.raises(UsageError) as raised:
        Client.of(project_with(wrong))
    assert raised.value.line
    assert fix in raised.value.fix
    assert "a-key-itself" not in str(raised.value)


def converse(project):
    return Client.of(project, "case-1").converse("Rules", ["Task"], TOOLS, 5)


THINKING = Say(stop="tool_use", calls=[("shout", {"word": "a"})] * 2, thinks=True)
FINISH = Use("finish", {"word": "oak"})


def test_claudes_blocks_go_back_in_their_order(serve_model, project_with):
    model = serve_model(THINKING, FINISH)
    assert converse(project_with(endpoint(model))) == "oak"
    sent = model.bodies[1]["messages"][1]["content"]
    assert [block["type"] for block in sent] == ["thinking", "tool_use"] * 2


def test_geminis_signature_goes_back(serve_model, project_with):
    model = serve_model(THINKING, FINISH)
    assert converse(project_with(endpoint(model, "openai", model="gemini-3"))) == "oak"
    [call, _] = model.bodies[1]["messages"][2]["tool_calls"]
    assert call["extra_content"]["google"]["thought_signature"].startswith("signed-")


@pytest.mark.parametrize("second", [{}, {"provider": "openai", "model": "gemini-3"}])
def test_another_endpoint_takes_over_without_the_first_ones_thinking(
    serve_model, project_with, second
):
    one, other = serve_model(THINKING, Down()), serve_model(FINISH)
    assert converse(project_with(endpoint(one), endpoint(other, **second))) == "oak"


@both_providers
@pytest.mark.parametrize(
    ("reply", "error", "said"),
    [
        (Down(400, "prompt is too long: 210000 tokens"), NoAnswerError, "page_characters"),
        (Down(413, "request_too_large"), NoAnswerError, "page_characters"),
        (Down(400, "effort: not supported"), NoAnswerError, "refuses the request.*effort"),
        (Down(400, "You have reached your API usage limits."), UnavailableError, "usage"),
        (Down(400, "API key not valid."), UnavailableError, "key"),
    ],
)
def test_a_refused_request_goes_to_a_person_unless_the_account_is_why(
    serve_model, project_with, provider, reply, error, said
):
    with pytest.raises(error, match=said):
        ask(project_with(endpoint(serve_model(reply), provider)))


@both_providers
def test_effort_and_parameters_are_sent_and_thinking_has_room(serve_model, project_with, provider):
    model = serve_model(OAK)
    ask(project_with(endpoint(model, provider, effort="low", parameters={"service_tier": "auto"})))
    [body] = model.bodies
    assert (body.get("reasoning_effort") or body["output_config"]["effort"]) == "low"
    assert (body["max_tokens"], body["service_tier"]) == (16_000, "auto")


def test_a_parameter_cannot_replace_what_the_budget_counts(serve_model, project_with):
    with pytest.raises(UsageError, match="sets 'max_tokens' itself"):
        ask(project_with(endpoint(serve_model(), parameters={"max_tokens": 9})))


@pytest.mark.slow
@both_providers
def test_each_try_that_timed_out_is_paid_for(serve_model, project_with, provider):
    released = threading.Event()
    model = serve_model(*[lambda _: released.wait() and OAK] * 2)
    project = project_with(endpoint(model, provider, timeout=1, retries=1, thinking_tokens=0))
    with pytest.raises(UnavailableError):
        ask(project)
    released.set()
    assert [(c.outcome, c.output_tokens) for c in calls(project)] == [("timeout", 4000)] * 2


@both_providers
@pytest.mark.parametrize("shape", [SelectorAnswer, StrategyAnswer, Drafted])
def test_no_answer_has_an_optional_property(serve_model, project_with, provider, shape):
    model = serve_model(Say({}))
    with pytest.raises(NoAnswerError, match="not in the format"):
        Client.of(project_with(endpoint(model, provider))).ask("Rules", ["Task"], shape)
    [body] = model.bodies
    schema = body.get("response_format", {}).get("json_schema") or body["output_config"]["format"]
    for own in (schema["schema"], *schema["schema"]["$defs"].values()):
        assert sorted(own["required"]) == sorted(own["properties"])
