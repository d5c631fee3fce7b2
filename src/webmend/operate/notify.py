"""Send each event of a case to the webhooks once, and sync with the forge."""

import hashlib
import html
import os
from datetime import timedelta
from typing import Any

import httpx2

from webmend.discover.datasets import offer_datasets
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event, now
from webmend.project import Project
from webmend.project.policy import Webhook
from webmend.review.pulls import WARNING, sync
from webmend.secrets import scrub_text

EVENT_NAMES = {
    "case_opened": "opened",
    "case_needs_person": "needs_person",
    "rolled_back": "rolled_back",
    "case_resolved": "resolved",
}
RETRY_FOR = timedelta(days=1)  # This also keeps old events from a new webhook.
TIMEOUT = 10


def notify(project: Project) -> list[str]:
    """Send the events that are due and return the errors. The next call retries what failed."""
    if not (webhooks := project.policy().webhooks):
        return []
    with lock(project.state, "notify"):
        faults = (_send_due(project, webhook) for webhook in webhooks)
        return [f"webhook {number}: {fault}" for number, fault in enumerate(faults, 1) if fault]


def unsent_news(project: Project) -> list[str]:
    """Return the ids of the messages that `notify` would send now."""
    return [key for webhook in project.policy().webhooks for key in _due(project, webhook)]


def _due(project: Project, webhook: Webhook) -> dict[str, Event]:
    """Return the events that a webhook has not had, oldest first, by the id of their message."""
    ledger, due = Ledger(project.state), dict[str, Event]()
    sent = {event.reason for event in ledger.rows(Event, "kind = 'notified'")}
    for event in ledger.rows(Event, "kind IN ? AND time > ?", list(EVENT_NAMES), now() - RETRY_FOR):
        # A case may need a person repeatedly, which is sent once. Other events are sent each time.
        incident = event.case_id if event.kind == "case_needs_person" else event.time
        key = hashlib.sha256(f"{webhook.url} {event.kind} {incident}".encode()).hexdigest()[:16]
        if key not in sent:
            due.setdefault(key, event)
    return due


def _send_due(project: Project, webhook: Webhook) -> str:
    for key, event in _due(project, webhook).items():
        payload = _payload(project, event) | {"id": key}
        if fault := _post(webhook, _for_slack(payload) if webhook.style == "slack" else payload):
            return fault  # Later events wait, so that they arrive in order.
        Ledger(project.state).add(Event(kind="notified", reason=key, case_id=event.case_id))
    return ""


def _post(webhook: Webhook, payload: dict[str, Any]) -> str:
    """Post and return any error, without the webhook's address, which is a secret."""
    try:
        response = httpx2.post(os.path.expandvars(webhook.url), json=payload, timeout=TIMEOUT)
    except (httpx2.UnsupportedProtocol, httpx2.InvalidURL):
        return "its url is not a web address; is its variable set?"
    except httpx2.HTTPError as error:
        return type(error).__name__
    return "" if response.is_success else f"status {response.status_code}"


def _payload(project: Project, event: Event) -> dict[str, Any]:
    case = next((case for case in Cases(project.state).all() if case.id == event.case_id), None)
    return {
        "event": EVENT_NAMES[event.kind],
        "time": event.time.isoformat(),
        "site": event.site,
        "family": event.family,
        "case": event.case_id,
        "reason": scrub_text(event.reason),
        "pull_request": case.pull_request if case else None,
    }


def _for_slack(event: dict[str, Any]) -> dict[str, Any]:
    """Format an event as plain text, so that scraped values cannot become mentions or links."""
    what = event["event"].replace("needs_person", "needs a person").replace("_", " ")
    headline = f"webmend: {event['site']}/{event['family']} {what} ({event['case'] or 'no case'})"
    text = html.escape(f"{headline}\n{event['reason'][:2000]}", quote=False)
    return {
        "text": text,
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [{"type": "section", "text": {"type": "plain_text", "text": text[:3000]}}],
    }


def exchange(project: Project) -> list[str]:
    """Sync the forge and webhooks, and return notes and warnings. The next call retries."""
    notes = sync(project)
    if offered := offer_datasets(project):  # Their last site may have been decided just now.
        notes += [*offered, *sync(project)]
    return [*notes, *(WARNING + fault for fault in notify(project))]
