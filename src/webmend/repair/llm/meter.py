"""What calls have cost, and whether the budgets allow another."""

from dataclasses import asdict, dataclass, field

from webmend.history.ledger import Ledger
from webmend.history.tables import ModelCall, now
from webmend.project.models import Budget, Endpoint, Prices
from webmend.repair.llm.messages import Request, Usage

CHARACTERS_PER_TOKEN = 3  # markup is dense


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
        """The budget that this request could pass, if its answer were as long as it may be."""
        worst = Usage(request.characters // CHARACTERS_PER_TOKEN, request.max_tokens)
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


def _tokens(usage: Usage | ModelCall) -> int:
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    return usage.input_tokens + usage.output_tokens + cached


def _cost(usage: Usage, prices: Prices) -> float:
    read = prices.input if prices.cache_read is None else prices.cache_read
    write = prices.input if prices.cache_write is None else prices.cache_write
    fresh = usage.input_tokens * prices.input + usage.output_tokens * prices.output
    return (fresh + usage.cache_read_tokens * read + usage.cache_write_tokens * write) / 1e6
