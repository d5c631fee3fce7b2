"""What the status and the headers say."""

from collections.abc import Callable, Mapping

from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.history.tables import Outcome

CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "x-dd-b")
CERTAIN: dict[int, Outcome] = {
    404: "not_found",
    407: "network_error",
    408: "timeout",
    410: "not_found",
    429: "rate_limited",
}
LIKELY: dict[int, Outcome] = {
    401: "login_wall",
    403: "blocked",
    406: "blocked",
    418: "blocked",
    451: "blocked",
    511: "login_wall",
    999: "blocked",
}


def judge_status(
    status: int, headers: Mapping[str, str], content: Callable[[], PageVerdict]
) -> PageVerdict | None:
    if status in CERTAIN:
        return PageVerdict(CERTAIN[status], f"status {status}")
    if header := next((name for name in CHALLENGE_HEADERS if name in headers), None):
        return PageVerdict("blocked", f"the {header} header announces a challenge")
    if 200 <= status < 300:
        return None
    asked_to_wait = status == 503 and "retry-after" in headers
    if not asked_to_wait and (shown := content()).is_a_wall:
        return PageVerdict(shown.outcome, f"status {status}, and {shown.reason}")
    otherwise: Outcome = "server_error" if 500 <= status < 600 else "unknown"
    return PageVerdict(LIKELY.get(status, otherwise), f"status {status}")
