"""Probes for getting in."""

from webmend.project.strategy import Strategy
from webmend.skills.features import walls
from webmend.skills.features.links import links_of
from webmend.skills.features.values import shown_text
from webmend.skills.probes.finding import Finding
from webmend.skills.signals import signals_of
from webmend.skills.visitor import Visitor


def fetch(visitor: Visitor, url: str) -> Finding:
    """What plain HTTP gets, and the signals that it shows."""
    fetched = visitor.get(url)
    summary, signals = f"{fetched.outcome}: {fetched.reason}", sorted(signals_of(fetched))
    return Finding(fetched.outcome == "valid", summary, details={"signals": signals})


def consent(visitor: Visitor, url: str) -> Finding:
    """A way past a consent wall: the cookie that its script sets, or else a click."""
    wall = visitor.get(url).page
    if not wall or not (button := walls.consent_button(wall)):
        return Finding(False, "there is no button that accepts")
    ways = {f"clicking {button}": visitor.in_browser(click=[button])}
    if cookies := walls.scripted_cookies(wall):
        ways = {f"sending the cookie {', '.join(cookies)}": Strategy(cookies=cookies)} | ways
    for way, strategy in ways.items():
        fetched = visitor.get(url, strategy)
        if fetched.page and fetched.outcome in ("valid", "empty_shell"):
            return Finding(True, f"{way} opens the page", strategy, text=shown_text(fetched.page))
    return Finding.barred(fetched)


def login(visitor: Visitor, url: str) -> Finding:
    """The login form that a page shows, redirects to or links to, and the names of its inputs."""
    page = visitor.get(url).page
    form = page and walls.login_form(page)
    for link in links_of(page) if page and not form else ():
        if walls.LOG_IN.search(link.text) and (linked := visitor.get(link.url).page):
            form = walls.login_form(linked)
            break
    if not form:
        return Finding(False, "there is no form with a password")
    summary = f"a login form with the inputs {', '.join(form.inputs)}"
    return Finding(True, summary, details={"form": form.url, "inputs": form.inputs})
