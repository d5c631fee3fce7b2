"""Call callbacks on kept pages. No engine, middleware, extension or pipeline is started."""

import asyncio
import base64
import inspect
import json
import signal
import sys
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from itemadapter import is_item
from scrapy import Request, Spider
from scrapy.exceptions import CloseSpider
from scrapy.http import Headers, Response, TextResponse
from scrapy.responsetypes import responsetypes
from scrapy.utils.misc import arg_to_iter

import webmend
from webmend.adopt.names import callback_of, managed_family, raised, safe_name
from webmend.adopt.replay.loading import ProjectCode, replace_method
from webmend.adopt.replay.tracing import Tracer
from webmend.history.calls import restored, snapshot
from webmend.repair.spiders.trace import CallOutcome
from webmend.secrets import scrub_url

# Another program could reach the network in the callback's place.
REFUSED = {
    *("socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"),
}
REPLACE = TextResponse.replace


class OutOfTime(BaseException):
    """A callback's own `except Exception` cannot catch this."""


class Replayer:
    def __init__(self, files: dict[str, bytes], seconds: float) -> None:
        self.code, self.seconds = ProjectCode(Path.cwd().resolve(), files), seconds
        self.tracer = Tracer(self.code)
        self.family = ""
        replace_method(TextResponse, "replace", _replaced)
        vars(webmend)["managed"] = self._managed

    def outcome(self, call: dict[str, Any]) -> CallOutcome:
        records: list[dict[str, Any]] = []
        links, error = defaultdict[str, list[str]](list), ""

        async def collect() -> None:
            spider = self.code.spider(call["spider"])
            async for output in self._outputs(spider, call):
                if isinstance(output, Request):
                    links[callback_of(output, spider)].append(scrub_url(output.url))
                elif is_item(output):
                    records.append(snapshot(output))

        self.tracer.begin(call["page"]["text"])
        signal.setitimer(signal.ITIMER_REAL, self.seconds)
        try:
            asyncio.run(collect())
        except OutOfTime:
            error = f"takes more than {self.seconds:g} s"
        except CloseSpider:
            pass
        except (Exception, SystemExit) as exception:
            error = raised(exception)
        signal.setitimer(signal.ITIMER_REAL, 0)
        return CallOutcome(records, dict(links), error, self.tracer.end(), [*self.tracer.tests])

    async def _outputs(self, spider: Spider, call: dict[str, Any]) -> AsyncIterator[object]:
        callback = getattr(spider, call["callback"]) if call["callback"] else None
        given = {name: restored(call[name]) for name in ("meta", "cb_kwargs")}
        request = Request(call["url"], callback, method=call["method"], **given)
        self.family = f"{safe_name(spider.name)}/{managed_family(callback_of(request, spider))}"
        result = (callback or spider._parse)(_response(call, request), **request.cb_kwargs)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterator):
            async for output in result:
                yield output
        else:
            for output in arg_to_iter(result):
                yield output

    def _managed(self, response: Response, family: str | None = None) -> list[dict[str, Any]]:
        from webmend.adopt.managed import managed  # Few spiders need it, and it is slow to load.

        with self.tracer.paused():
            return managed(response, family or self.family)


def _response(call: dict[str, Any], request: Request) -> Response:
    """Give the page the bytes that it came in, since a callback may decode them in its own way."""
    page, encoding = call["page"], call.get("encoding") or "utf-8"
    headers = Headers({"Content-Type": f"{page['type'].partition(';')[0]}; charset={encoding}"})
    try:
        body = page["text"].encode(encoding)
    except UnicodeError:
        body, encoding = page["text"].encode(errors="replace"), "utf-8"
    kind = responsetypes.from_args(headers=headers, url=page["url"], body=body)
    kind = kind if issubclass(kind, TextResponse) else TextResponse
    facts = {"status": call["status"], "headers": headers, "request": request}
    return kind(page["url"], body=body, encoding=encoding, **facts)


def _replaced(response: TextResponse, *args: Any, **changes: Any) -> Response:
    if "encoding" in changes and "body" not in changes and "\ufffd" in response.text:
        raise ValueError("the kept page has lost the bytes that its declared encoding lacks")
    replaced: Response = REPLACE(response, *args, **changes)
    return replaced


def _stay_offline(event: str, _: object) -> None:
    if event in REFUSED:
        raise PermissionError("a replay has no network, and starts no program")


def _interrupt(*_: object) -> NoReturn:
    raise OutOfTime


def main(asked: Path, answered: Path) -> None:
    sys.addaudithook(_stay_offline)
    signal.signal(signal.SIGALRM, _interrupt)
    with asked.open() as lines, answered.open("w") as answers:
        job = json.loads(next(lines))
        files = {path: base64.b64decode(content) for path, content in job["files"].items()}
        replayer = Replayer(files, job["seconds"])
        for line in lines:
            outcome = replayer.outcome(json.loads(line))
            print(json.dumps(asdict(outcome)), file=answers, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
