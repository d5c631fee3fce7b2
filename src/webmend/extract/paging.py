"""A list's next page is asked for as the present one was, with one parameter changed."""

import re
from dataclasses import replace
from functools import reduce
from typing import Any
from urllib.parse import quote, unquote_plus, urlsplit

from webmend.page import Page, PageRequest
from webmend.project.paging import NUMBER, Paging


def next_page(paging: Paging, page: Page, rows: int, cursor: Any) -> PageRequest | None:
    """Return the request for the next page. Raise ValueError if the parameter is no number."""
    if paging.link_header:
        return PageRequest(page.next_url) if page.next_url else None
    request = page.request or PageRequest(page.url)
    if paging.cursor:
        following = _with(request, paging.cursor, cursor)
        return None if following.key == request.key else following
    name = paging.counter or ""
    if (current := _parameter(request, name)) in (None, ""):
        current = int(bool(paging.page)) if paging.first is None else paging.first
    if not str(current).isdecimal():
        raise ValueError(f"the parameter {name} is {current!r:.60}, which is no number")
    number = int(current) + (paging.step or (1 if paging.page else rows))
    return _with(request, name, str(number) if isinstance(current, str) else number)


def _parameter(request: PageRequest, name: str) -> Any:
    if NUMBER in name:
        return found[1] if (found := _in_path(name, request.url)) else None
    if name in (query := dict(_query(request.url))):
        return unquote_plus(query[name].partition("=")[2])
    if request.form is not None:
        return dict(request.fields).get(name)
    return reduce(_step_into, name.split("."), request.json)


def _with(request: PageRequest, name: str, value: Any) -> PageRequest:
    """Change a parameter where the request has it. A POST takes a new one into its body."""
    parts, query = urlsplit(request.url), _query(request.url)
    if NUMBER in name:
        found, text = _in_path(name, request.url), name.replace(NUMBER, str(value))
        path = parts.path.rstrip("/") + text
        if found:
            path = f"{parts.path[: found.start(1)]}{value}{parts.path[found.end(1) :]}"
        return replace(request, url=parts._replace(path=path).geturl())
    if name in dict(query) or not request.is_post:
        # The other parameters keep their spelling, which some servers insist on.
        pair = f"{quote(name, safe='[]$')}={quote(str(value), safe='', errors='replace')}"
        pairs = [pair if key == name else text for key, text in query]
        text = "&".join(pairs if pair in pairs else [*pairs, pair])
        return replace(request, url=parts._replace(query=text, fragment="").geturl())
    if request.form is not None:
        return replace(request, form=request.form | {name: str(value)})
    return replace(request, json=_set(request.json, name.split("."), value))


def _in_path(name: str, url: str) -> re.Match[str] | None:
    before, after = map(re.escape, name.rstrip("/").split(NUMBER))
    return re.search(rf"{before}(\d+){after}(?=/|$)", urlsplit(url).path)


def _query(url: str) -> list[tuple[str, str]]:
    pairs = filter(None, urlsplit(url).query.split("&"))
    return [(unquote_plus(pair.partition("=")[0]), pair) for pair in pairs]


def _step_into(data: Any, key: str) -> Any:
    if isinstance(data, list) and key.isdecimal() and int(key) < len(data):
        return data[int(key)]
    if not isinstance(data, dict | None):
        raise ValueError(f"the request's JSON has no place for '{key}'")
    return (data or {}).get(key)


def _set(data: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    inner = _set(_step_into(data, path[0]), path[1:], value)
    if isinstance(data, list):
        return [inner if index == int(path[0]) else item for index, item in enumerate(data)]
    return (data or {}) | {path[0]: inner}
