"""Log in by form before the first page, and a limited number of times when the session expires."""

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
from webmend.crawl.retrieval.results import AttemptContext, LoginRejected
from webmend.crawl.retrieval.transport import Transport
from webmend.page import Page
from webmend.project.engines import language_of
from webmend.project.site import Login
from webmend.secrets import scrub_text


class LoginSession:
    """This holds the site's cookie jar and performs the login that fills it."""

    def __init__(
        self, login: Login | None, transport: Transport, log_event: Callable[[str, str], None]
    ) -> None:
        self.login, self.transport, self.log_event = login, transport, log_event
        self.cookies = Cookies()
        self.logins = 0
        self.obstacle = "the site file has no `login`"  # why the last renewal did not happen
        self._tries_left = 1 + login.renewals if login else 0
        self._lock = asyncio.Lock()

    async def renew(self, seen: int, ctx: AttemptContext) -> bool:
        """Log in again, unless another request has already replaced login number `seen`."""
        async with self._lock:
            while self.logins == seen and self._tries_left and self.login:
                self._tries_left -= 1
                await self._try(self.login, ctx)
            return self.logins > seen

    async def _try(self, login: Login, ctx: AttemptContext) -> None:
        # The login gets its own jar, since pages in flight are still receiving anonymous sessions.
        if login.engine:
            ctx = AttemptContext(login.engine, self.transport.plan.engines[login.engine], Cookies())
        else:
            ctx = replace(ctx.without_browser(), cookies=Cookies())
        try:
            await self._submit(login, ctx)
        except Exception as error:  # A handler may raise anything.
            if isinstance(error, LoginRejected):
                self._tries_left = 0
            self.obstacle = scrub_text(f"the login failed: {error or type(error).__name__}")
            self.log_event("login_failed", self.obstacle)
        else:
            self.log_event(
                "login", "the login had expired" if self.logins else "before the first page"
            )
            remember_pairs(ctx.cookies.values())
            self.cookies, self.logins = ctx.cookies, self.logins + 1
            self.obstacle = "the login's `renewals` are used up"

    async def _submit(self, login: Login, ctx: AttemptContext) -> None:
        if ctx.engine.kind == "browser":
            await self._download(Request(login.url), replace(ctx, login=login))
            return
        shown = await self._download(Request(login.url), ctx)
        if (form := _form(login, shown)) is None:
            raise LoginRejected(
                f"{shown.url} has no form with the inputs {', '.join(login.inputs)}"
            )
        request = _filled_in(form, shown.url, login)
        if login.url.startswith("https:") and not request.url.startswith("https:"):
            raise LoginRejected("the form would send the inputs in clear, over http")
        answer = await self._download(request, ctx)
        if answer.status >= 400 or _form(login, answer) is not None:
            raise LoginRejected(f"the site did not accept the inputs (status {answer.status})")

    async def _download(self, request: Request, ctx: AttemptContext) -> Response:
        response = await self.transport.download(request, ctx)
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
    """Build the form's request, always as a POST, since a GET would put the password in a URL."""
    buttons = form.xpath(".//*[@type='submit' or self::button[not(@type)]][@name]")[:1]
    values = {button.get("name"): button.get("value", "") for button in buttons}
    return Request(
        urljoin(url, form.get("action", "")),
        method="POST",
        body=urlencode(values | dict(form.form_values()) | login.inputs),
        headers={"Content-Type": "application/x-www-form-urlencoded", "Referer": url},
    )
