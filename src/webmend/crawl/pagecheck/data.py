"""These checks judge JSON: an API's response, or the data that a page embeds for its scripts."""

import json
import re
from dataclasses import replace
from typing import Any

from lxml.html import HtmlElement

from webmend.crawl.pagecheck import wording
from webmend.crawl.pagecheck.response import CERTAIN, LIKELY, PageVerdict
from webmend.history.tables import Outcome
from webmend.page import Node, Page
from webmend.page.embedded import is_linked_data
from webmend.page.money import PRICE_WORDS
from webmend.page.payloads import NUXT, decoded_in
from webmend.page.words import Wording, fold, spaced

ERROR_KEY = re.compile(
    r"(?:err|error|errors|fault|exception)(?:message|msg|code|description|type)?"
)
ENVELOPE_KEY = re.compile(
    r"status(?:code|text)?|code|ok|success|message|msg|detail|details|reason|title|type|instance"
    r"|path|url|timestamp|time|(?:request|trace|correlation)id|meta|extensions|retryafter|took"
    r"|page|pagesize|perpage|limit|offset|version|jsonrpc|documentationurl|redirect|loginurl"
    r"|ref|reference|blocked"
)
CHALLENGE_KEY = re.compile(r"\w*(?:captcha|challenge)(?:url|id|required)?|blockscript")
LONGEST_ERROR = 1000  # bytes
NAMES = frozenset({"name", "title", "sku"})
ECHOED = frozenset({"id", "sku", "slug", "query"})  # An error may repeat what was requested.
MESSAGES: tuple[tuple[Outcome, Wording], ...] = (
    ("rate_limited", wording.RATE_LIMIT),
    ("rate_limited", Wording("rate.?limit; quota; slow down; throttl")),
    ("login_wall", wording.MUST_SIGN_IN),
    ("login_wall", Wording("(?:log|sign).?in\\b; auth (?:required|failed)")),
    ("blocked", wording.CHALLENGE),
    ("blocked", Wording("captcha; forbidden; blocked; bot detect; challenge required")),
    ("consent_wall", Wording("consent (?:is )?required")),
    ("not_found", wording.MISSING),
    ("not_found", Wording("no such; unknown (?:product|item|id)")),
    ("server_error", wording.OUTAGE),
    ("server_error", Wording("internal; unavailable; maintenance; timed? ?out; overloaded")),
)

ITEM_TYPE = re.compile(
    r'"@type"\s*:\s*\[?\s*"(?:\w*(?:Product|Article|Posting|Event)\w*|Recipe|Book|Movie|VideoObject)"'
)
_KEY = r"""[{,]\s*\\?["']?(?:%s)\\?["']?\s*:\s*"""
_TEXT = r"""\[?\\?["'][^"\\]"""
HAS_PRICE = re.compile(
    _KEY % rf"\w{{0,20}}(?:{PRICE_WORDS})\w{{0,10}}|amount"
    + r"""(?:\{[^:]{1,20}:\s*)?(?:\\?["'][^"'\d]{0,4})?[0.]*[1-9]""",
    re.I,
)
HAS_NAME = re.compile(
    _KEY % r"\w{0,20}(?:name|title|headline)|titel|bezeichnung|nom|nombre|titre" + _TEXT, re.I
)
# A name is not enough, since a site's settings have a name and a short description too.
HAS_MORE = re.compile(
    _KEY % r"(?:product|item|article)?_?id|sku|author|ingredients|(?:in_?)?stock|availability"
    + r"(?!\s|null|undefined)"
    + "|"
    + _KEY % r"\w{0,20}(?:description|body|content|text)"
    + _TEXT
    + "{40}",
    re.I,
)


def judge_json(data: Any) -> PageVerdict:
    """Judge a JSON response, which is an error only if it says so and holds no other data."""
    if isinstance(data, list) and len(data) == 1 and _is_only_an_error(data[0]):
        data = data[0]  # This is how an error comes in JSON Lines.
    if not isinstance(data, dict):
        return PageVerdict("valid", "JSON data")
    given = {re.sub("[_-]", "", key.lower()): value for key, value in data.items() if value}
    errors = {key: value for key, value in given.items() if ERROR_KEY.fullmatch(key)}
    failed = bool(errors) or False in (data.get("ok"), data.get("success"))
    failed = failed or given.get("status") in ("error", "fail", "failed")
    rest = {k: v for k, v in given.items() if k not in errors and not ENVELOPE_KEY.fullmatch(k)}
    if any(map(CHALLENGE_KEY.fullmatch, rest)) and len(rest) < 8 and not NAMES & given.keys():
        return PageVerdict("blocked", "the JSON is a challenge")
    if any(_has_data(value) for key, value in rest.items() if not (failed and key in ECHOED)):
        return PageVerdict("valid", "JSON data")
    if not failed and (True in (data.get("ok"), data.get("success")) or _is_a_record(given)):
        return PageVerdict("valid", "JSON data")
    if False in (data.get("authenticated"), data.get("loggedIn"), data.get("logged_in")):
        return PageVerdict("login_wall", "the JSON says that nobody is signed in")
    return _judge_message(given, failed)


def judge_xml(page: Page) -> PageVerdict:
    """Judge an XML response, which is an error only if its root says so and it is short."""
    root = page.root.find("body/*") if len(page.body) < LONGEST_ERROR else None
    if root is None or not ERROR_KEY.fullmatch(str(root.tag)) or root.find("*/*/*") is not None:
        return PageVerdict("valid", "XML data")
    verdict = _judge_message({"error": " ".join(root.itertext())}, failed=True)
    return replace(verdict, reason=verdict.reason.replace("JSON", "XML"))


def _is_only_an_error(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() <= {"error", "message"} and "error" in item


def _judge_message(given: dict[str, Any], failed: bool) -> PageVerdict:
    said = json.dumps(given, ensure_ascii=False)[:2000]
    words = fold(spaced(said))
    if not failed and wording.NO_RESULTS.find(words):
        return PageVerdict("valid", "a JSON answer with no results")
    for outcome, phrases in MESSAGES:
        if phrase := phrases.find(words):
            return PageVerdict(outcome, f"the JSON says '{phrase}'")
    if code := re.search(r'(?:status|code|error)": "?([45]\d\d)\b', words):
        known = (CERTAIN | LIKELY).get(status := int(code[1]), "unknown")
        return PageVerdict("server_error" if status >= 500 else known, f"the JSON gives {status}")
    if failed:
        return PageVerdict("unknown", "the JSON reports an error and holds no data")
    return PageVerdict("valid", "JSON data")


def _is_a_record(given: dict[str, Any]) -> bool:
    """Tell a bare record from an error report, which has a status or a detail beside its title."""
    return "title" in given and given.keys() <= {"title", "type", "url"}


def _has_data(value: Any, depth: int = 3) -> bool:
    if isinstance(value, dict) and depth:
        return any(_has_data(inner, depth - 1) for inner in value.values())
    return bool(value)


def _is_about_the_site(script: HtmlElement) -> bool:
    return is_linked_data(script) and '"ItemList"' not in (script.text or "")


def describes_an_item(root: HtmlElement) -> bool:
    """Tell whether the page has JSON-LD for a product or the like, and not just for the site."""
    scripts = filter(is_linked_data, root.iter("script"))
    return any(ITEM_TYPE.search(script.text or "") for script in scripts)


def embeds_data(page: Page) -> bool:
    """Tell whether a script or an attribute holds records, and not just application settings."""
    root = page.root
    scripts = [s.text or "" for s in root.iter("script") if not _is_about_the_site(s)]
    # Only once it is decoded does the payload of Nuxt have its values beside their keys.
    flat = map(Node, root.xpath(NUXT.holder))
    scripts += [json.dumps(data) for _, data in decoded_in(flat, page, refuse=False)]
    attributes = root.xpath("//@*[starts-with(name(), 'data-') and contains(., '{')]")
    return describes_an_item(root) or any(
        HAS_PRICE.search(text) or (HAS_NAME.search(text) and HAS_MORE.search(text))
        for text in (*scripts, *attributes)
    )
