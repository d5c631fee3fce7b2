"""Form login: before the first page, and again a bounded number of times when it expires."""

import asyncio
from collections.abc import Callable
from urllib.parse import urlencode, urljoin

from lxml.html import FormElement
from parsel import css2xpath
from scrapy import Request
from scrapy.http import Response

from webmend.crawl.retrieval.transport import Transport
from webmend.crawl.retrieval.trip import Trip
from webmend.extract import Page
from webmend.project.engines import language_of
from webmend.project.site import Login


class LoginSession:
    def __init__(
        self, login: Login, transport: Transport, tell: Callable[[str, str], None]
    ) -> None:
        self.login, self.transport, self.tell = login, transport, tell
        self.count = 0
        self.fault: str | None = None  # of the last login
        self._lock = asyncio.Lock()

    async def renew(self, seen: int, trip: Trip) -> bool:
        """Replace the login that was number `seen`, unless that has happened meanwhile."""
        async with self._lock:
            if self.count == seen and self.count <= self.login.renewals:
                try:
                    self.fault = await self._submit(trip.errand())
                except Exception as error:
                    self.fault = f"{type(error).__name__}: {error}"
                self.count += 1
                reason = "the login had expired" if seen else "before the first page"
                self.tell("login_failed" if self.fault else "login", self.fault or reason)
            return self.count > seen

    async def _submit(self, trip: Trip) -> str | None:
        """What went wrong, if anything did."""
        shown = await self.transport.download(Request(self.login.url), trip)
        form = self._form(shown)
        if form is None:
            return f"{shown.url} has no form with the inputs {', '.join(self.login.inputs)}"
        buttons = form.xpath(".//*[@type='submit' or self::button[not(@type)]][@name]")[:1]
        values = {button.get("name"): button.get("value", "") for button in buttons}
        values |= dict(form.form_values()) | self.login.inputs
        # Always a POST: a GET would put the password in a URL.
        request = Request(
            urljoin(shown.url, form.get("action", "")),
            method="POST",
            body=urlencode(values),
            headers={"Content-Type": "application/x-www-form-urlencoded", "Referer": shown.url},
        )
        answer = await self.transport.download(request, trip)
        if answer.status >= 400 or self._form(answer) is not None:
            return f"the site did not accept the inputs (status {answer.status})"
        return None

    def _form(self, response: Response) -> FormElement | None:
        content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
        locator = self.login.form or "//form"
        xpath = locator if language_of(locator) == "xpath" else css2xpath(locator)
        for form in Page(response.url, response.body, content_type).root.xpath(xpath):
            if isinstance(form, FormElement) and (
                self.login.form or set(self.login.inputs) <= set(form.xpath(".//@name"))
            ):
                return form
        return None
