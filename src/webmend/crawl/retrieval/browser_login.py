"""Fill in and send a login form in a browser, for a form that needs JavaScript."""

import json
from collections.abc import Awaitable, Callable

from playwright.async_api import Error as BrowserError
from playwright.async_api import Locator, Page

from webmend.crawl.retrieval.results import LoginRejected
from webmend.project.engines import language_of
from webmend.project.site import Login

MAX_WAIT = 10_000  # milliseconds for an input to appear, or to go
BUTTON = "[type=submit], button:not([type])"


async def log_in(page: Page, login: Login, settle: Callable[[], Awaitable[None]]) -> None:
    """Type the inputs in order. Where the next is not shown yet, send the form to get it."""
    form = page.locator(f"{language_of(login.form)}={login.form}" if login.form else "body")
    typed: Locator | None = None
    for name, value in login.inputs.items():
        quoted = json.dumps(name, ensure_ascii=False)
        target = form.locator(f"[name={quoted}], input[id={quoted}]").filter(visible=True).first
        if typed and not await target.count():
            await _send(typed)
        try:
            await target.fill(value, timeout=MAX_WAIT)
        except BrowserError:  # Its message would quote the value.
            raise LoginRejected(f"{page.url} shows no input '{name}' to type in") from None
        typed = target
    assert typed
    await _send(typed)
    await settle()
    try:
        await typed.wait_for(state="hidden", timeout=MAX_WAIT)
    except BrowserError:
        raise LoginRejected("the site did not accept the inputs: the form is still there") from None
    await settle()


async def _send(typed: Locator) -> None:
    """Click the button of an input's form. Without one, press Enter."""
    buttons = typed.locator("xpath=ancestor::form").locator(BUTTON)
    if await (button := buttons.filter(visible=True).first).count():
        await button.click(timeout=MAX_WAIT)
    else:
        await typed.press("Enter", timeout=MAX_WAIT)
