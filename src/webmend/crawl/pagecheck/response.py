"""These checks judge a response by its status, headers, format and length."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from webmend.history.tables import Outcome
from webmend.page import Page
from webmend.page.csv import is_cut
from webmend.page.json_body import starts_as_json
from webmend.page.xml import unclosed_root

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
Format = Literal["empty", "json", "markup", "xml", "csv", "pdf", "other"]

HTML = re.compile(r"<(?:!doctype html|html|head|body)\b", re.I)
DOCUMENT_END = re.compile(r"</(?:html|body)\s*>", re.I)
OPEN_TAG = re.compile(r"<[A-Za-z/!][^<>]*$|<$")
# HTML lets a page leave out some end tags, but not these.
MUST_CLOSE = ("main", "article", "section", "script", "style", "title", "table", "h1", "ul")
OFTEN_UNCLOSED = ("div", "span", "a")
LONGEST_LINE = 2**16
NOTICE = 300  # Plain text up to this length may be an error message.


@dataclass(frozen=True)
class PageVerdict:
    outcome: Outcome
    reason: str

    @property
    def is_a_wall(self) -> bool:
        """Tell whether this is a wall, which sites show under any status and at any URL."""
        return self.outcome in ("blocked", "login_wall", "consent_wall", "rate_limited")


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


def format_of(page: Page) -> Format:
    """Detect the format from the body if possible, as error pages often keep the real type."""
    media = page.media_type
    if page.body.startswith(b"%PDF-"):
        return "pdf"
    if isinstance(page.json, dict | list):
        return "json"
    if page.is_xml:
        return "xml"
    if page.delimiter:  # A single line may as well be an error message with a comma.
        return "csv" if len(page.text[:LONGEST_LINE].strip().splitlines()) > 1 else "markup"
    if starts_as_json(page.text, media):
        return "json"
    if media and not any(word in media for word in ("text", "html", "json", "/xml", "+xml")):
        return "markup" if HTML.match(page.body[:200].decode("latin-1").lstrip()) else "other"
    start = page.text[:1000].lstrip()
    if not start:
        return "markup" if page.text.strip() else "empty"
    if HTML.search(start):
        return "markup"
    return "markup" if "html" in media or start[0] == "<" or len(page.body) < NOTICE else "other"


def judge_length(page: Page, headers: Mapping[str, str]) -> PageVerdict | None:
    kind = format_of(page)
    if kind == "markup" and DOCUMENT_END.search(page.text[-200:]):
        return None  # A browser's rendering may be shorter than what the server sent.
    promised = headers.get("content-length", "").strip()
    whole = kind == "json" and page.json is not None
    comparable = promised.isdecimal() and "content-encoding" not in headers and not whole
    if comparable and len(page.body) < int(promised[:18]):
        return PageVerdict("truncated", f"{len(page.body)} of {promised} bytes came")
    cut = _cut(page, kind)
    return PageVerdict("truncated", cut) if cut else None


def _cut(page: Page, kind: Format) -> str | None:
    if kind == "json" and page.json is None:
        return "the JSON is incomplete"
    if kind == "pdf" and b"%%EOF" not in page.body:
        return "the PDF has no end mark"
    if kind == "xml" and (root := unclosed_root(page.text)):
        return f"<{root}> is never closed"
    if kind == "csv" and is_cut(page.text, page.delimiter or ","):
        return "the CSV stops inside a row"
    return _cut_markup(page.text.lower().rstrip()) if kind == "markup" else None


def _cut_markup(text: str) -> str | None:
    if "</html>" in text[-20_000:] or "</body>" in text[-20_000:]:
        return None
    if OPEN_TAG.search(text[-2000:]):
        return "the body ends inside a tag"
    for tag in MUST_CLOSE if text.endswith(">") else MUST_CLOSE + OFTEN_UNCLOSED:
        if max(text.rfind(f"<{tag}>"), text.rfind(f"<{tag} ")) > text.rfind(f"</{tag}"):
            return f"the body ends inside <{tag}>"
    if text.count("<div") > text.count("</div") and "</footer>" not in text[-2000:]:
        return "the body ends inside <div>"
    if text.endswith("</head>") or ("<body" in text and not text.endswith(">")):
        return "the document stops before its end"
    return None
