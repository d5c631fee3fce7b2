"""This module gets into a site: past a consent wall, through a login, or with the browser."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from babel import Locale, UnknownLocaleError

from webmend.learn.links import absolute
from webmend.page import Page
from webmend.page.controls import SHADOW_HOSTS
from webmend.page.text import shown_text
from webmend.project.schema import Schema
from webmend.project.site import Login
from webmend.scout.investigation import Investigation, StopError
from webmend.skills import signals_of
from webmend.skills.playbook import ProbeName
from webmend.skills.visitor import OPEN

WAYS_IN: dict[str, ProbeName] = {
    "consent_wall": "consent",
    "blocked": "render",
    "unknown": "render",
}
NEEDS = {
    "blocked": "the site's permission, or an engine or proxy in its site file that it lets in",
    "login_wall": "a login that the site accepts",
    "rate_limited": "a longer --delay",
    "not_found": "the address of a page that exists",
}


class LoginError(Exception):
    """The investigation has to start again with this login."""

    def __init__(self, login: Login) -> None:
        self.login = login


def enter(investigation: Investigation, urls: Sequence[str]) -> None:
    """Get past any wall or login before these pages. Stop if the first cannot be retrieved."""
    investigation.probe("fetch", urls[0])
    for url in urls:
        _look_inside(investigation, url)
        _pass_wall(investigation, url)
        _log_in(investigation, url)
    fetched = investigation.visitor.get(urls[0])
    if fetched.outcome not in OPEN:
        needs = NEEDS.get(fetched.outcome, "a start URL that answers with a page")
        raise StopError(f"{urls[0]} gives {fetched.outcome}: {fetched.reason}", needs)


def locale_of(page: Page | None, schema: Schema) -> str | None:
    """Return the locale that the page declares, or None.

    Templates ship with en-US, so for a schema with dates that counts as plain "en".
    """
    stated = page.root.xpath("string(/html/@lang)").strip() if page else ""
    has_dates = any(field.kind.needs_country for field in schema.fields.values())
    if has_dates and stated.lower().replace("_", "-") == "en-us":
        return "en"
    with suppress(ValueError, UnknownLocaleError):
        return str(Locale.parse(stated.replace("-", "_"))).replace("_", "-") if stated else None
    return None


def locale_by_dates(investigation: Investigation) -> str | None:
    """Return the English locale whose order of day and month an example's date proves."""
    proven = set()
    for known in investigation.examples:
        page = investigation.visitor.get(known.url).page
        for year, month, day in re.findall(r"\d\d(\d\d)-0?(\d+)-0?(\d+)", str(known.values)):
            for locale, order in {"en-US": (month, day), "en-GB": (day, month)}.items():
                written = r"(?<![\d./-])0?{}([./-])0?{}\1(?:\d\d)?{}(?!\d)".format(*order, year)
                proven |= {locale} if page and re.search(written, shown_text(page)) else set()
    return proven.pop() if len(proven) == 1 else None


def _look_inside(investigation: Investigation, url: str) -> None:
    """Have a browser read the frames and shadow roots that the page seems to have."""
    if page := investigation.visitor.get(url).page:
        frames = (absolute(page.url, one) for one in page.root.xpath("//iframe/@src"))
        has_frames = any(one and investigation.site.covers(one) for one in frames)
        has_roots = bool(page.root.xpath(SHADOW_HOSTS)) or "attachShadow" in page.text
        found = {"frames": has_frames, "shadow_roots": has_roots}
        investigation.visitor.inside |= {name: True for name, is_there in found.items() if is_there}


def _pass_wall(investigation: Investigation, url: str) -> None:
    fetched = investigation.visitor.get(url)
    if not (probe := WAYS_IN.get(fetched.outcome)) or fetched.refused:
        return
    investigation.consult(signals_of(fetched), fetched.reason)
    if (result := investigation.probe(probe, url)).found:
        investigation.visitor.entry = investigation.visitor.complete(result.strategy)


def _log_in(investigation: Investigation, url: str) -> None:
    fetched, assignment = investigation.visitor.get(url), investigation.assignment
    is_walled = fetched.outcome == "login_wall"
    if investigation.site.login or not (is_walled or assignment.inputs):
        return
    investigation.consult(signals_of(fetched), fetched.reason)
    result = investigation.probe("login", url)
    if not result.found:
        raise StopError(result.summary, "the form's address, under login: in the site file")
    usual = {
        name: re.sub(r"\W", "_", f"{assignment.site}_{name}").upper()
        for name in result.details["inputs"]
    }
    variables = assignment.inputs or usual
    if unset := [variable for variable in variables.values() if not os.environ.get(variable)]:
        needs = f"the login's values in the environment, as {' and '.join(unset)}"
        raise StopError(f"the site is behind {result.summary}", needs)
    inputs = {name: f"${{{variable}}}" for name, variable in variables.items()}
    raise LoginError(Login(url=result.details["form"], inputs=inputs))
