"""This probe finds the API that a page calls for its data."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

from webmend.crawl.retrieval.results import CapturedCall, Fetched
from webmend.learn.json_shapes import row_paths
from webmend.page import Page, PageRequest
from webmend.page.embedded import Document, leaves
from webmend.page.text import shown_text
from webmend.project.site import host_of, target_of
from webmend.project.strategy import Api, Strategy
from webmend.project.templates import Template
from webmend.skills.probes.result import ProbeResult
from webmend.skills.probes.sources import outline
from webmend.skills.visitor import Visitor

PART = "[^/?&]"
CHANGES = re.compile(
    r"""\bmutation\b|(?:[/=]|"(?:action|op|operation|method|cmd|command)": ?")"""
    r"(?i:add|create|update|delete|remove|save|cart|basket)(?![a-z])"
)


def api(visitor: Visitor, url: str) -> ProbeResult:
    """Find the API call that gives a page its data, and check that plain HTTP can repeat it."""
    rendered = visitor.get(url, visitor.in_browser())
    if not rendered.valid_page:
        return ProbeResult.not_retrieved(rendered)
    calls = data_calls(rendered)
    details: dict[str, object] = {"calls": rendered.plain()["api_calls"]}
    if not calls:
        return ProbeResult(False, "no GET call of the page returns what it shows", details=details)
    # A call that names the page is about it; any other may be a menu or an advertisement.
    mappings = [mapping(url, call.url) for call in calls]
    strategy = Strategy(api=max(mappings, key=lambda one: "{1}" in one.url))
    assert strategy.api
    repeated = visitor.get(url, strategy)
    if not (answer := repeated.valid_page) or answer.json is None:
        summary = f"{strategy.api.url} fails outside the browser ({repeated.outcome})"
        return replace(
            ProbeResult.not_retrieved(repeated), summary=summary, details=details, outcome=None
        )
    document = Document(None, answer.json)
    details["documents"] = [outline(document)]
    return ProbeResult(
        True, f"its own call to {strategy.api.url}", strategy, details, document.text
    )


def data_calls(rendered: Fetched, *, posts: bool = False) -> list[Page]:
    """Return the token-free API responses whose values the page shows, the best match first."""
    shown = shown_text(rendered.page) if rendered.page else ""

    def echoed(answer: Page) -> int:
        return sum(
            len(text) for _, v in leaves(answer.json) if (text := str(v))[2:] and text in shown
        )

    answers = [
        Page(asked.key, call.body, call.content_type, request=asked if asked.is_post else None)
        for call in rendered.api_calls
        if call.status == 200 and (asked := _request_of(call)) and not asked.scrubbed().is_masked
        if (posts or not asked.is_post) and not _has_placeholders(asked)
    ]
    # Only a list proves that a POST asked for data. Any other may have changed something.
    reads = (one for one in answers if not one.request or row_paths(one.json))
    return sorted(filter(echoed, reads), key=echoed, reverse=True)


def _has_placeholders(request: PageRequest) -> bool:
    """A site file would fill these in, and send the site whatever variable it has named."""
    template = Template.model_construct(url=request.url, form=request.form, json_=request.json)
    return bool(template.placeholders or template.variables)


def _request_of(call: CapturedCall) -> PageRequest | None:
    """Return the call as a site file could name it, unless it says that it changes something."""
    if call.method != "POST":
        return PageRequest(call.url) if call.method == "GET" else None
    text = call.post.decode(errors="replace")
    if CHANGES.search(f"{target_of(call.url)} {text}"):
        return None
    with suppress(ValueError):
        if isinstance(data := json.loads(text), dict | list):
            return PageRequest(call.url, json=data)
    pairs = parse_qsl(text, keep_blank_values=True)
    is_a_form = "\n" not in text and len(dict(pairs)) == len(pairs)
    return PageRequest(call.url, form=dict(pairs)) if is_a_form else None


def mapping(page_url: str, call_url: str) -> Api:
    """Build the rule that maps pages like this one to their calls, from the URLs' shared parts."""
    call, origin = target_of(call_url), urlsplit(call_url)
    prefix = "" if host_of(call_url) == host_of(page_url) else f"{origin.scheme}://{origin.netloc}"
    target = target_of(page_url)
    pieces, groups = re.split(r"([/?&]|(?<=[?&])[^=&]*=)", target), 0
    for index, piece in enumerate(pieces):
        is_section = index == 2 and pieces[3:4] in (["/"], ["?"]) and any(pieces[4:])
        if index % 2 or not piece:
            pieces[index] = re.escape(piece)
        elif not is_section and (shared := _shared(piece, call)):
            groups += 1
            pieces[index], place = shared
            call = f"{call[: place.start()]}{{{groups}}}{call[place.end() :]}"
        else:
            pieces[index] = f"{PART}+"
    return Api(
        match=f"^{''.join(pieces) if groups else re.escape(target) + '$'}", url=prefix + call
    )


def _shared(piece: str, call: str) -> tuple[str, re.Match[str]] | None:
    """Return a pattern for what the call takes from this URL piece, and its place in the call."""
    patterns = (
        f"({PART}+)",
        rf"({PART}+)\.\w+",
        rf"{PART}*?(\d+)(?:\.\w+)?(?={'[/?&]'}|$)",
        rf"(\d+){PART}*",
        rf"{PART}*-([^/?&.-]+)(?:\.\w+)?",
    )
    for pattern in patterns:
        if found := re.fullmatch(pattern, piece):
            token = rf"(?<=[/=]){re.escape(found[1])}(?=$|[/?&]|\.json)"
            if places := list(re.finditer(token, call)):
                in_path = [place for place in places if "?" not in call[: place.start()]]
                return pattern, in_path[-1] if in_path else places[0]
    return None
