"""Ask the policy's endpoints in order, within the budgets, with no secret in what is sent."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import ModelCall, now
from webmend.project import Project
from webmend.project.models import Budget, Endpoint, ModelPolicy, Prices
from webmend.repair.llm.failures import OutageError, TimeoutCounter
from webmend.repair.llm.messages import (
    Finished,
    Reply,
    Request,
    Tool,
    ToolCall,
    Turn,
    Usage,
)
from webmend.repair.proposers.interface import UnavailableError
from webmend.secrets import remember, scrub_text

CHARACTERS_PER_TOKEN = 3  # Markup is denser than prose.
Shape = TypeVar("Shape", bound=BaseModel)
EXPLAINED = {
    "refusal": "the model declined to answer",
    "max_tokens": "the answer was cut short; raise model.max_output_tokens or thinking_tokens",
    "model_context_window_exceeded": "the prompt was too long; lower model.page_characters",
    "schema_enforcement_failed": "the provider could not keep the answer to its format",
    "malformed": "the answer was not in the format that was asked for",
}


@dataclass
class Meter:
    budget: Budget
    ledger: Ledger | None = None
    case_id: str | None = None
    calls: list[ModelCall] = field(default_factory=list)

    def record(self, endpoint: Endpoint, outcome: str, usage: Usage, seconds: float) -> None:
        call = ModelCall(
            case_id=self.case_id,
            provider=endpoint.provider,
            model=endpoint.model,
            outcome=outcome,
            cost=_cost(usage, endpoint.prices),
            seconds=seconds,
            **asdict(usage),
        )
        self.calls.append(call)
        if self.ledger:
            self.ledger.add(call)

    def objection(self, endpoint: Endpoint, request: Request) -> str | None:
        """Name the budget that this request would exceed with the longest possible answer."""
        worst = _most_of(request)
        case = today = self.calls
        if self.ledger:
            midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
            today = self.ledger.rows(ModelCall, "time >= ?", midnight)
            if self.case_id:
                case = self.ledger.rows(ModelCall, "case_id = ?", self.case_id)
        for period, calls in (("case", case), ("day", today)):
            for unit, spent, more in (
                ("dollars", sum(call.cost for call in calls), _cost(worst, endpoint.prices)),
                ("tokens", sum(map(_tokens, calls)), _tokens(worst)),
            ):
                limit = getattr(self.budget, setting := f"{period}_{unit}")
                if more and spent + more > limit:
                    figures = f"{spent:g} used, and this call may take {more:g}"
                    return f"the budget is spent (model.budget.{setting} is {limit:g}: {figures})"
        return None


def _most_of(request: Request) -> Usage:
    return Usage(request.characters // CHARACTERS_PER_TOKEN, request.max_tokens)


def _tokens(usage: Usage | ModelCall) -> int:
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    return usage.input_tokens + usage.output_tokens + cached


def _cost(usage: Usage, prices: Prices) -> float:
    read = prices.input if prices.cache_read is None else prices.cache_read
    write = prices.input if prices.cache_write is None else prices.cache_write
    fresh = usage.input_tokens * prices.input + usage.output_tokens * prices.output
    return (fresh + usage.cache_read_tokens * read + usage.cache_write_tokens * write) / 1e6


class NoAnswerError(Exception):
    """The model replied, but with nothing usable. Asking again later would not help."""


@dataclass(frozen=True)
class Client:
    """A request raises NoAnswerError, or UnavailableError on an outage or a spent budget."""

    policy: ModelPolicy
    meter: Meter

    @classmethod
    def of(cls, project: Project | None = None, case_id: str | None = None) -> Self | None:
        """Make a client, or None if no endpoint has its key. Only a project gives it a ledger."""
        policy = project.policy().model if project else ModelPolicy()
        ledger = Ledger(project.state) if project else None
        client = cls(policy, Meter(policy.budget, ledger, case_id))
        for endpoint in client.endpoints:
            remember(endpoint.key or "")
            if endpoint.provider == "openai" and not find_spec("openai"):
                fix = "install it beside webmend: pip install openai"
                raise UsageError("an endpoint in repair/policy.yaml needs the openai package", fix)
        return client if client.endpoints else None

    @property
    def endpoints(self) -> list[Endpoint]:
        return [endpoint for endpoint in self.policy.endpoints if endpoint.key is not None]

    def ask(self, system: str, parts: Sequence[str], shape: type[Shape]) -> Shape:
        """Ask for a structured answer. All parts but the last are cached: put what varies last."""
        request = replace(self._request(system, parts), shape=shape)
        return shape.model_validate_json(self._send(request).text)

    def converse(
        self, system: str, parts: Sequence[str], tools: Sequence[Tool], max_turns: int
    ) -> Any:
        """Let the model call tools until one returns Finished, and give that result."""
        request = replace(self._request(system, parts), tools=tools)
        for _ in range(max_turns):
            reply = self._send(request)
            if not reply.calls:
                raise NoAnswerError(f"the model stopped without a result: {reply.text:.300}")
            results = []
            for call in reply.calls:
                result = _run(call, tools)
                if isinstance(result, Finished):
                    return result.result
                results.append(scrub_text(result))
            request.turns.append(Turn(reply, results))
        raise NoAnswerError(f"the model had no result after {max_turns} turns")

    def _request(self, system: str, parts: Sequence[str]) -> Request:
        clean = [scrub_text(part) for part in parts]
        return Request(scrub_text(system), clean, self.policy.max_output_tokens)

    def _send(self, request: Request) -> Reply:
        outages, failures = [], []
        for endpoint in self.endpoints:
            try:
                reply = self._call(endpoint, request)
            except OutageError as error:
                outages.append(f"{endpoint.model}: {scrub_text(str(error)):.300}")
                continue
            if reply.stop == "answered":
                return reply
            why = EXPLAINED.get(reply.stop, f"the model stopped with '{reply.stop}'")
            if reply.stop == "rejected":
                why = f"the provider refuses the request: {scrub_text(reply.text):.300}"
            failures.append(f"{endpoint.model}: {why}")
        raise (UnavailableError if outages else NoAnswerError)("; ".join(outages + failures))

    def _call(self, endpoint: Endpoint, request: Request) -> Reply:
        roomy = replace(request, max_tokens=request.max_tokens + endpoint.room_to_think)
        # A budget that has no room for thinking may still allow an answer.
        request = request if self.meter.objection(endpoint, roomy) else roomy
        if objection := self.meter.objection(endpoint, request):
            self.meter.record(endpoint, "over_budget", Usage(), 0)
            raise OutageError(objection)
        send, started = _sender(endpoint), time.monotonic()
        timeouts = TimeoutCounter(endpoint.timeout)
        try:
            reply = replace(send(endpoint, request, timeouts), author=endpoint)
        except OutageError:
            if not timeouts.settle():
                self.meter.record(endpoint, "outage", Usage(), time.monotonic() - started)
            raise
        finally:
            # The model may have written its whole answer, so each is counted at its most.
            for _ in range(timeouts.settle()):
                self.meter.record(endpoint, "timeout", _most_of(request), endpoint.timeout)
        if request.shape and reply.stop == "answered":
            reply = _shaped(reply, request.shape)
        self.meter.record(endpoint, reply.stop, reply.usage, time.monotonic() - started)
        return reply


def _sender(endpoint: Endpoint) -> Callable[[Endpoint, Request, TimeoutCounter], Reply]:
    """Import only the SDK that the endpoint uses, since each takes seconds to import."""
    if endpoint.provider == "anthropic":
        from webmend.repair.llm import claude

        return claude.send
    from webmend.repair.llm import compatible

    return compatible.send


def _shaped(reply: Reply, shape: type[BaseModel]) -> Reply:
    """Cut the JSON out of a reply, since some servers put words or a code fence around it."""
    text = reply.text[reply.text.find("{") : reply.text.rfind("}") + 1]
    try:
        shape.model_validate_json(text)
    except ValidationError:
        return replace(reply, stop="malformed")
    return replace(reply, text=text)


def _run(call: ToolCall, tools: Sequence[Tool]) -> str | Finished:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return f"Error: there is no tool '{call.name}'."
    try:
        arguments = tool.arguments.model_validate_json(call.arguments)
    except ValidationError as error:
        return f"Error: {error}"
    return tool.run(arguments)
