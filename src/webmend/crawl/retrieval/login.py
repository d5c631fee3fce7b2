"""Form login: before the first page, and again a bounded number of times when it expires."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode, urljoin

from lxml.html import FormElement
from parsel import css2xpath
from scrapy import Request
from scrapy.http import Response

from webmend.crawl.retrieval.cookies import Cookies
from webmend.crawl.retrieval.credentials import remember_pairs
from webmend.crawl.retrieval.results import AttemptContext
from webmend.crawl.retrieval.transport import Transport
from webmend.page import Page
from webmend.project.engines import language_of
from webmend.project.site import Login
from webmend.secrets import scrub_text


class LoginRejected(Exception):
    """Trying again would not help, and could get the account locked."""


class LoginSession:
    """Who the site takes us for: the cookie jar, and the login that fills it."""

    def __init__(
        self, login: Login | None, transport: Transport, tell: Callable[[str, str], None]
    ) -> None:
        self.login, self.transport, self.tell = login, transport, tell
        self.cookies = Cookies()
        self.logins = 0
        self.obstacle = "the site file has no `login`"  # why the last renewal did not happen
        self._tries_left = 1 + login.renewals if login else 0
        self._lock = asyncio.Lock()

    async def renew(self, seen: int, trip: AttemptContext) -> bool:
        """Replace the login that was number `seen`, unless that has happened meanwhile."""
        async with self._lock:
            while self.logins == seen and self._tries_left and self.login:
                self._tries_left -= 1
                await self._try(self.login, trip)
            return self.logins > seen

    async def _try(self, login: Login, trip: AttemptContext) -> None:
        # A jar of its own: pages still under way are being handed anonymous sessions.
        trip = replace(trip.errand(), cookies=Cookies())
        try:
            await self._submit(login, trip)
        except Exception as error:  # a handler may raise anything
            if isinstance(error, LoginRejected):
                self._tries_left = 0
            self.obstacle = scrub_text(f"the login failed: {error or type(error).__name__}")
            self.tell("login_failed", self.obstacle)
        else:
            self.tell("login", "the login had expired" if self.logins else "before the first page")
            remember_pairs(trip.cookies.values())
            self.cookies, self.logins = trip.cookies, self.logins + 1
            self.obstacle = "the login's `renewals` are used up"

    async def _submit(self, login: Login, trip: AttemptContext) -> None:
        shown = await self._download(Request(login.url), trip)
        if (form := _form(login, shown)) is None:
            raise LoginRejected(
                f"{shown.url} has no form with the inputs {', '.join(login.inputs)}"
            )
        answer = await self._download(_filled_in(form, shown.url, login), trip)
        if answer.status >= 400 or _form(login, answer) is not None:
            raise LoginRejected(f"the site did not accept the inputs (status {answer.status})")

    async def _download(self, request: Request, trip: AttemptContext) -> Response:
        response = await self.transport.download(request, trip)
        if response.status >= 500:
            raise ConnectionError(f"status {response.status}")
        return response


def _form(login: Login, response: Response) -> FormElement | None:
    content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
    locator = login.form or "//form"
    xpath = locator if language_of(locator) == "xpath" else css2xpath(locator)
    for form in Page(response.url, response.body, content_type).root.xpath(xpath):
        if isinstance(form, FormElement) and (
            login.form or set(login.inputs) <= set(form.xpath(".//@name"))
        ):
            return form
    return None


def _filled_in(form: FormElement, url: str, login: Login) -> Request:
    """Always a POST: a GET would put the password in a URL."""
    buttons = form.xpath(".//*[@type='submit' or self::button[not(@type)]][@name]")[:1]
    values = {button.get("name"): button.get("value", "") for button in buttons}
    return Request(
        urljoin(url, form.get("action", "")),
        method="POST",
        body=urlencode(values | dict(form.form_values()) | login.inputs),
        headers={"Content-Type": "application/x-www-form-urlencoded", "Referer": url},
    )
