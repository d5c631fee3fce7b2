"""This module makes the requests that a page leads to: its links, its forms and its next page."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import chain
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from lxml.html import FormElement, HtmlElement

from webmend.extract.paging import next_page
from webmend.extract.results import FOLLOW, FollowedLink, Problem, Record
from webmend.extract.select import select
from webmend.extract.values import read
from webmend.page import Node, Page, PageRequest
from webmend.page.embedded import leaves
from webmend.page.forms import inputs_of
from webmend.page.text import text_of, tidy
from webmend.project.paging import NEXT, Paging
from webmend.project.schema import Field
from webmend.project.selectors import FollowRequest, Layout, Selector
from webmend.secrets import scrub_data, scrub_url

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

    def positions(self) -> Iterator[tuple[FollowedLink, int]]:
        """Yield each link that belongs to a record, with that record's position."""
        for links in self.by_name.values():
            found = self._positions([link.node for link in links if link.node])
            for link, position in zip(links, found or [one.position for one in links], strict=True):
                if position is not None:
                    yield link, position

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
            nodes = list(filter(_is_set, self._matches(name)))
            sources = list(zip(nodes, self._positions(nodes), strict=True))
        elif set(template.placeholders) & self.layout.fields.keys() or not self.layout.rows:
            sources = [(None, position) for position in range(len(self.records))] or (
                [] if template.placeholders else sources
            )
        for node, position in sources:
            record = None if position is None else self.records[position]
            values, row = (record.typed(), record.row) if record else ({}, None)
            values |= {name: _value(node)} if node else {}
            if all(values.get(one) not in (None, "") for one in template.placeholders):
                yield FollowedLink.to(self._filled(template, values, node or row), position)

    def _filled(self, template: FollowRequest, values: Any, node: Node | None) -> PageRequest:
        if template.submit:
            return self._submitted(template, template.fill(values).form or {}, node)
        is_html = template.url and self.page.json is None
        return template.fill(values, self.page.base_url if is_html else self.page.url)

    def _submitted(
        self, template: FollowRequest, fields: dict[str, str], node: Node | None
    ) -> PageRequest:
        """Send the form of the match or the row, or else the first, in the way that it asks for."""
        page, asked = self.page, self.page.request
        found = select(template.submit, page) if template.submit else []
        if not (forms := [one.element for one in found if isinstance(one.element, FormElement)]):
            raise ValueError(f"the page has no form {template.submit}")
        around = _holders(node)
        within = (one for one in forms if around and around[0] in one.iterancestors())
        form = next(chain((one for one in forms if one in around), within, forms))
        action = form.get("action", "").strip()
        url = (urljoin(page.base_url, action) if action else page.url).partition("#")[0]
        request = PageRequest(url, fields, inputs=inputs_of(form), template=template.digest)
        if form.method != "POST":
            query = urlencode(request.fields, errors="replace")
            return PageRequest(urlsplit(url)._replace(query=query).geturl())
        # Where each row has a form, what tells them apart names the page too.
        alike = (
            one for one in forms if one is not form and one.fields.keys() == form.fields.keys()
        )
        shared = inputs_of(next(alike, form))
        own = [
            scrub_data(value, name) for name, value in request.inputs if [name, value] not in shared
        ]
        if own or not asked or asked.template != template.digest:
            origin = ascii((scrub_url(page.url), own)).encode()
            return replace(request, source=blake2b(origin, digest_size=8).hexdigest())
        step = asked.step + 1 if asked.form == fields else 0
        return replace(request, source=asked.source, step=step)

    def _next(self, paging: Paging) -> Iterator[FollowedLink]:
        matches = list(filter(_is_set, self._matches(NEXT)))
        if NEXT in self.layout.follow and not matches:
            return
        rows = sum(not record.is_advert for record in self.records) if self.layout.rows else 0
        is_empty = not matches and not (
            rows if self.layout.rows else self.records or any(self.by_name.values())
        )
        if not (paging.counter and is_empty):
            request = next_page(paging, self.page, rows, _value(matches[0]) if matches else None)
            yield from [FollowedLink.to(request, None)] if request else []

    def _positions(self, nodes: list[Node]) -> list[int | None]:
        """Give the record that each of a selector's matches stands in."""
        if not self.layout.rows:
            return [0 if self.records else None] * len(nodes)
        if any(node.data is not None for node in nodes):
            return self._positions_in_json(list(map(text_of, nodes)))
        rows = {record.row.element: n for n, record in enumerate(self.records) if record.row}
        return [next((rows[e] for e in _holders(node) if e in rows), None) for node in nodes]

    def _positions_in_json(self, texts: list[str]) -> list[int | None]:
        """A match in JSON has no place, so find the key of the rows that holds most matches."""
        by_key: dict[object, dict[str, int]] = defaultdict(dict)
        for position, record in enumerate(self.records):
            for path, value in leaves(record.row and record.row.data):
                key = tuple(step for step in path if isinstance(step, str))
                by_key[key].setdefault(tidy(str(value)), position)

        def fit(rows: dict[str, int]) -> tuple[int, bool]:
            found = [rows[text] for text in dict.fromkeys(texts) if text in rows]
            return len(found), found == sorted(found)

        return list(map(max(by_key.values(), key=fit, default={}).get, texts))


def _holders(node: Node | None) -> list[HtmlElement]:
    return [] if not node or node.element is None else [node.element, *node.element.iterancestors()]


def _is_set(node: Node) -> bool:
    return node.data is not False and node.data != ""


def _value(node: Node) -> Any:
    """Return a match's text or, if it is a whole value of JSON, that value with its type."""
    is_whole = node.data is not None and node.text in (node.data, json.dumps(node.data))
    return node.data if is_whole else text_of(node)
