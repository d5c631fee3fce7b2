"""What to do about each outcome."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Literal

from webmend.crawl.retrieval.results import Fetched
from webmend.history.tables import now
from webmend.project.site import Politeness

CHALLENGE_FACTOR = 4


@dataclass(frozen=True)
class Action:
    step: Literal["stop", "retry", "escalate", "log_in"]
    wait: float = 0.0  # before this URL's next attempt
    pause: float = 0.0  # before any request to its host


def action_for(fetched: Fetched, retried: int, spent: float, rules: Politeness) -> Action:
    """`retried` counts the URL's retries with this engine, and `spent` its seconds so far."""
    outcome = fetched.outcome
    if fetched.refused or outcome in ("valid", "not_found"):
        return Action("stop")
    if outcome == "login_wall":
        return Action("log_in")
    if outcome in ("empty_shell", "consent_wall", "unknown"):
        return Action("escalate")
    if outcome == "blocked":
        return Action("escalate", pause=min(rules.backoff * CHALLENGE_FACTOR, rules.max_wait))

    delay = rules.backoff * 2**retried
    allowed = min(rules.retries, 1) if outcome == "timeout" else rules.retries
    if outcome == "rate_limited" or fetched.status == 503:
        pause = min(max(retry_after(fetched.headers), delay), rules.max_wait)
        patient = retried < allowed and spent + pause <= rules.patience
        return Action("retry" if patient else "stop", pause=pause)
    patient = retried < allowed and spent + delay <= rules.max_wait
    return Action("retry", wait=delay) if patient else Action("stop")


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks for, as a number or a date; 0 if it does not."""
    value = headers.get("retry-after", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    try:
        date = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return 0.0
    return max(0.0, (date.replace(tzinfo=date.tzinfo or UTC) - now()).total_seconds())
