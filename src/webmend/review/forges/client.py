"""A JSON client for one repository on a forge. Every failure raises `ForgeError`."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, TypeAdapter, ValidationError

from webmend.project.forge import ForgeSettings
from webmend.secrets import scrub_text

TIMEOUT = 15
MAX_PAGES = 100
USUAL_WAIT, LONGEST_WAIT = 60, 3600  # seconds, under a rate limit
T = TypeVar("T")


class ForgeError(Exception):
    """The forge did not do what was asked. `status` is None if it gave no answer."""

    def __init__(self, problem: str, status: int | None = None) -> None:
        super().__init__(scrub_text(" ".join(problem.split()))[:400])
        self.status = status

    @property
    def is_general(self) -> bool:
        """Return whether other requests would fail in the same way."""
        return self.status is None or self.status in (401, 429) or self.status >= 500


class RateLimitError(ForgeError):
    def __init__(self, until: float) -> None:
        moment = time.strftime("%H:%M:%S UTC", time.gmtime(until))
        super().__init__(f"the forge's rate limit holds until {moment}", 429)
        self.until = until


class _Detail(BaseModel):
    message: str = ""


class _Refusal(_Detail):
    errors: list[_Detail | str] | None = None


class ForgeClient:
    def __init__(
        self, settings: ForgeSettings, root: str, headers: Mapping[str, str], seconds: float
    ) -> None:
        if not re.fullmatch(r"[!-~]+", token := settings.token()):
            raise ForgeError(f"set {settings.token_variable} to a token for {settings.address}")
        self.settings = settings
        self.url = f"{root}/repos/{settings.repository}"
        # Redirects are not followed: the token goes to the configured address and nowhere else.
        self.client = httpx2.Client(
            headers={"Authorization": f"Bearer {token}", "User-Agent": "webmend", **headers},
            timeout=seconds,
        )

    def call(self, method: str, path: str, shape: type[T], **body: str) -> T:
        return _parse(self._send(method, path, json=body or None), shape)

    def pages(
        self,
        path: str,
        shape: type[list[T]],
        query: Mapping[str, str | int],
        *,
        linked: bool = True,
    ) -> Iterator[T]:
        """Yield every page's entries. Unless `linked`, stop at an empty page (null in Gitea)."""
        for page in range(1, MAX_PAGES + 1):
            response = self._send("GET", path, params={**query, "page": page})
            entries = [] if response.text.strip() == "null" else _parse(response, shape)
            yield from entries
            if not ("next" in response.links if linked else entries):
                return
        raise ForgeError(f"{self.url}{path} has more than {MAX_PAGES} pages")

    def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        try:
            response = self.client.request(method, self.url + path, **options)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ForgeError(f"no answer from {self.settings.url}: {error}") from None
        if response.is_success:
            return response
        if (wait := _wait(response)) is not None:
            raise RateLimitError(time.time() + min(wait, LONGEST_WAIT))
        status = response.status_code
        problem = f"{method} {self.url}{path} gave {status} {_message(response)}"
        raise ForgeError(problem.strip() + self._advice(status), status)

    def _advice(self, status: int) -> str:
        if status in (401, 403):
            return f"; check that {self.settings.token_variable} may write to the repository"
        if status == 404 or 300 <= status < 400:
            return "; check the forge's url and repository in repair/policy.yaml"
        return ""


def _parse(response: httpx2.Response, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_json(response.content)
    except ValidationError:
        raise ForgeError(f"{response.url} did not answer as a forge does") from None


def _message(response: httpx2.Response) -> str:
    with suppress(ValidationError):
        refusal = _Refusal.model_validate_json(response.content)
        details = (e if isinstance(e, str) else e.message for e in refusal.errors or ())
        return ": ".join(filter(None, [refusal.message, *details]))
    return ""


def _wait(response: httpx2.Response) -> float | None:
    """Return how many seconds a rate limit lasts, or None if the response is no rate limit."""
    headers, status = response.headers, response.status_code
    if status not in (403, 429):
        return None
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return float(seconds)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset) - time.time()
    return USUAL_WAIT if status == 429 or "rate limit" in _message(response).lower() else None
