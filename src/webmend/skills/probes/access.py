"""These probes get into a site."""

from webmend.learn.links import absolute, links_of
from webmend.page import Page
from webmend.page.controls import LOG_IN, consent_clicks, login_form, scripted_cookies
from webmend.page.text import shown_text
from webmend.project.strategy import Strategy
from webmend.skills.playbook import signals_of
from webmend.skills.probes.result import ProbeResult
from webmend.skills.visitor import OPEN, Visitor

BUTTONS, FRAMES = 3, 2


def fetch(visitor: Visitor, url: str) -> ProbeResult:
    """Fetch the page with plain HTTP, and list the signals that it shows."""
    fetched = visitor.get(url)
    summary, signals = f"{fetched.outcome}: {fetched.reason}", sorted(signals_of(fetched))
    return ProbeResult(fetched.outcome == "valid", summary, details={"signals": signals})


def consent(visitor: Visitor, url: str) -> ProbeResult:
    """Get past a consent wall, with the cookie that its script sets or else with a click."""
    fetched = visitor.get(url)
    is_a_wall = fetched.outcome == "consent_wall"
    ways = ways_to_consent(visitor, fetched.page, is_a_wall=is_a_wall) if fetched.page else []
    for way in ways:
        fetched = visitor.get(url, way)
        if fetched.page and fetched.outcome in OPEN:
            cookie = f"sending the cookie {', '.join(way.cookies)}"
            how = f"clicking {way.click[-1]}" if way.click else cookie
            return ProbeResult(True, f"{how} opens the page", way, text=shown_text(fetched.page))
    return (
        ProbeResult.not_retrieved(fetched)
        if ways
        else ProbeResult(False, "no consent button was found")
    )


def ways_to_consent(visitor: Visitor, page: Page, *, is_a_wall: bool) -> list[Strategy]:
    """List what may answer a request for consent. A cookie is first, as it needs no browser."""
    clicks = consent_clicks([page, *_frames(visitor, page)], is_a_wall=is_a_wall)[:BUTTONS]
    cookies = scripted_cookies(page) if clicks or is_a_wall else {}
    ways = [visitor.in_browser(click=click) for click in clicks]
    return [Strategy(cookies=cookies), *ways] if cookies else ways


def _frames(visitor: Visitor, page: Page) -> list[Page]:
    """Return the frames that are written into the page, or served by the site's own hosts."""
    written = [Page(page.url, text.encode()) for text in page.root.xpath("//iframe/@srcdoc")]
    sources = (absolute(page.url, source) for source in page.root.xpath("//iframe/@src"))
    site = visitor.fetcher.plan.site
    own = [url for url in sources if url and site and site.covers(url)][:FRAMES]
    return [*written, *(fetched.page for fetched in visitor.get_all(own) if fetched.page)]


def login(visitor: Visitor, url: str) -> ProbeResult:
    """Find the login form that a page shows, redirects to or links to, and name its inputs."""
    page = visitor.get(url).page
    form = page and login_form(page)
    for link in links_of(page) if page and not form else ():
        if LOG_IN.search(link.text) and (linked := visitor.get(link.url).page):
            form = login_form(linked)
            break
    if not form:
        return ProbeResult(False, "there is no form with a password")
    summary = f"a login form with the inputs {', '.join(form.inputs)}"
    return ProbeResult(True, summary, details={"form": form.url, "inputs": form.inputs})
