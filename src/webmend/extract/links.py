"""This module makes the requests that a page leads to: its links, its forms and its next page."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import blake2b
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from lxml.html import FormElement

from webmend.extract.paging import next_page
from webmend.extract.results import FOLLOW, FollowedLink, Problem, Record
from webmend.extract.select import select
from webmend.extract.values import read
from webmend.page import Node, Page, PageRequest
from webmend.page.embedded import leaves
from webmend.page.forms import inputs_of
from webmend.page.text import text_of
from webmend.project.paging import NEXT, Paging
from webmend.project.schema import Field
from webmend.project.selectors import FollowRequest, Layout, Selector
from webmend.secrets import scrub_url

LINKS = Field(type="url", many=True, required=False)


def links_at(selector: Selector, page: Page) -> list[str]:
    return [link.key for link in _plain(select(selector, page), page)]


def _plain(nodes: Sequence[Node], page: Page) -> list[FollowedLink]:
    found = read(nodes, LINKS, page)
    urls = found.value if isinstance(found.value, list) else []
    return [
        FollowedLink(str(url), None, node) for url, node in zip(urls, found.nodes, strict=False)
    ]


class Links:
    """This reads where one page leads. A request that cannot be made is one of its `problems`."""

    def __init__(self, layout: Layout, page: Page, records: Sequence[Record]) -> None:
        self.layout, self.page, self.records = layout, page, records
        self.problems: list[Problem] = []
        self.by_name: dict[str, list[FollowedLink]] = {}
        for name in dict.fromkeys([*layout.follow, *layout.requests]):
            if not (layout.paging and name == NEXT):
                self._add(name, self._named(name))
        if layout.paging:
            self._add(NEXT, self._next(layout.paging))

    def position_of(self, link: FollowedLink) -> int | None:
        """Return the position of the record that a link belongs to, if it belongs to one."""
        return self._position(link.node) if link.node else link.position

    def _add(self, name: str, links: Iterator[FollowedLink]) -> None:
        found = self.by_name[name] = []
        try:
            found.extend(links)
        except ValueError as error:
            self.problems.append(Problem(FOLLOW + name, "schema", str(error)))

    def _matches(self, name: str) -> list[Node]:
        selector = self.layout.follow.get(name)
        return select(selector, self.page) if selector else []

    def _named(self, name: str) -> Iterator[FollowedLink]:
        if not (template := self.layout.requests.get(name)):
            yield from _plain(self._matches(name), self.page)
            return
        sources: list[tuple[Node | None, int | None]] = [(None, None)]
        if name in self.layout.follow:
            sources = [
                (node, self._position(node)) for node in self._matches(name) if _is_set(node)
            ]
        elif set(template.placeholders) & self.layout.fields.keys() or not self.layout.rows:
            sources = [(None, position) for position in range(len(self.records))] or (
                [] if template.placeholders else sources
            )
        for node, position in sources:
            values = {} if position is None else self.records[position].typed()
            values |= {name: _value(node)} if node else {}
            if all(values.get(one) not in (None, "") for one in template.placeholders):
                yield FollowedLink.to(self._filled(template, values, node), position)

    def _filled(self, template: FollowRequest, values: Any, node: Node | None) -> PageRequest:
        if template.submit:
            return self._submitted(template, template.fill(values).form or {}, node)
        is_html = template.url and self.page.json is None
        return template.fill(values, self.page.base_url if is_html else self.page.url)

    def _submitted(
        self, template: FollowRequest, fields: dict[str, str], node: Node | None
    ) -> PageRequest:
        """Send the form that holds the match or else the first, in the way that it asks for."""
        page, asked = self.page, self.page.request
        found = select(template.submit, page) if template.submit else []
        if not (forms := [one.element for one in found if isinstance(one.element, FormElement)]):
            raise ValueError(f"the page has no form {template.submit}")
        around = list(node.element.iterancestors()) if node and node.element is not None else []
        form = next((one for one in forms if one in around), forms[0])
        action = form.get("action", "").strip()
        url = (urljoin(page.base_url, action) if action else page.url).partition("#")[0]
        request = PageRequest(url, fields, inputs=inputs_of(form), template=template.digest)
        if form.method != "POST":
            query = urlencode(request.fields, errors="replace")
            return PageRequest(urlsplit(url)._replace(query=query).geturl())
        if not asked or asked.template != template.digest:
            source = blake2b(scrub_url(page.url).encode(), digest_size=4).hexdigest()
            return replace(request, source=source)
        step = asked.step + 1 if asked.form == fields else 0
        return replace(request, source=asked.source, step=step)

    def _next(self, paging: Paging) -> Iterator[FollowedLink]:
        matches = list(filter(_is_set, self._matches(NEXT)))
        if NEXT in self.layout.follow and not matches:
            return
        rows = sum(not record.is_advert for record in self.records) if self.layout.rows else 0
        is_empty = not (rows if self.layout.rows else self.records or any(self.by_name.values()))
        if not (paging.counter and is_empty):
            request = next_page(paging, self.page, rows, _value(matches[0]) if matches else None)
            yield from [FollowedLink.to(request, None)] if request else []

    def _position(self, node: Node) -> int | None:
        if not self.layout.rows:
            return 0 if self.records else None
        if node.data is not None or node.element is None:
            return self._rows_by_value.get(text_of(node))
        holders = (node.element, *node.element.iterancestors())
        return next((self._rows[one] for one in holders if one in self._rows), None)

    @cached_property
    def _rows(self) -> dict[object, int]:
        return {record.row.element: n for n, record in enumerate(self.records) if record.row}

    @cached_property
    def _rows_by_value(self) -> dict[str, int | None]:
        """A match in JSON has no place, so its row is the only one that holds its value."""
        found: dict[str, int | None] = {}
        for position, record in enumerate(self.records):
            for text in {str(value) for _, value in leaves(record.row and record.row.data)}:
                found[text] = None if text in found else position
        return found


def _is_set(node: Node) -> bool:
    return node.data is not False and node.data != ""


def _value(node: Node) -> Any:
    """Return a match's text or, if it is a whole value of JSON, that value with its type."""
    is_whole = node.data is not None and node.text in (node.data, json.dumps(node.data))
    return node.data if is_whole else text_of(node)
