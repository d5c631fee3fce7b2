"""All engines share one cookie jar, so a session survives a change of engine. It is not stored."""

from collections.abc import Iterable, Mapping
from http.cookiejar import Cookie
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.python import to_unicode

from webmend.crawl.retrieval.credentials import cookies_in, remember_issued

LOCALHOST = "localhost.local"  # how the standard library's jar spells localhost


class Cookies:
    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        self._jar = CookieJar()
        for cookie in cookies:
            self._jar.set_cookie(cookie)

    def copy(self) -> "Cookies":
        return Cookies(self._jar)

    def attach(self, request: Request, given: Mapping[str, str]) -> None:
        """Write the request's Cookie header. The `given` cookies override the jar's."""
        given = _given(request, given)
        self._jar.add_cookie_header(request)
        if cookies := _pop_header(request) | given:
            request.headers["Cookie"] = "; ".join(map("=".join, cookies.items()))

    def take(self, request: Request, response: Response) -> None:
        if b"Set-Cookie" in response.headers:
            self._jar.extract_cookies(response, request)
            remember_issued(self.values())

    def values(self) -> dict[str, str]:
        return {cookie.name: cookie.value or "" for cookie in self._jar}

    def for_browser(self, request: Request, given: Mapping[str, str]) -> list[Any]:
        given = _given(request, given)
        own = [
            {
                "name": cookie.name,
                "value": cookie.value or "",
                "domain": cookie.domain.replace(LOCALHOST, "localhost"),
                "path": cookie.path,
                "secure": cookie.secure,
            }
            for cookie in self._jar
            if cookie.name not in given and not cookie.is_expired()
        ]
        origin = "/".join(request.url.split("/")[:3]).partition("?")[0]
        return own + [{"name": k, "value": v, "url": origin} for k, v in given.items()]

    def take_from_browser(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        for cookie in cookies:
            domain = cookie["domain"]
            header = f"{cookie['name']}={cookie['value']}; Path={cookie['path']}"
            header += f"; Domain={domain}" * domain.startswith(".") + "; Secure" * cookie["secure"]
            url = f"https://{domain.lstrip('.')}/"
            self.take(Request(url), Response(url, headers={"Set-Cookie": header}))


def _given(request: Request, given: Mapping[str, str]) -> dict[str, str]:
    """Join the site file's cookies with those that a middleware has put on the request."""
    own: Any = request.cookies
    pairs = own.items() if isinstance(own, dict) else ((c["name"], c["value"]) for c in own)
    added = {to_unicode(k): to_unicode(v) if isinstance(v, bytes) else str(v) for k, v in pairs}
    return _pop_header(request) | dict(given) | added


def _pop_header(request: Request) -> dict[str, str]:
    header = b";".join(request.headers.pop(b"Cookie", None) or []).decode(errors="replace")
    return cookies_in(header)
