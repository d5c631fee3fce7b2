"""This module notes a callback's queries and their matches. It is never loaded in a crawl.

Item loaders, link extractors and `follow_all` all call parsel, so its hooks see them too.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, wraps
from types import FrameType
from typing import Any

from parsel import Selector, SelectorList
from scrapy.http import TextResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.utils.misc import arg_to_iter

from webmend.adopt.replay.data import TracedData, sliced
from webmend.adopt.replay.loading import ProjectCode, replace_method
from webmend.repair.spiders.trace import LINKS_INSIDE, Language, Query, QueryStep, Steps

Method = Callable[..., Any]
LANGUAGES: tuple[Language, ...] = ("css", "xpath", "jmespath")
MAX_MATCHES, MAX_LENGTH = 20, 2000  # These are enough to tell that a query was understood.


class Tracer:
    def __init__(self, code: ProjectCode) -> None:
        self.code, self.body = code, ""
        self._origins: dict[int, tuple[Selector, Steps]] = {}
        self._unread: dict[int, Selector] = {}
        self._matches: dict[Query, list[str]] = defaultdict(list)
        self.tests: dict[Query, None] = {}
        self._regions: dict[int, QueryStep] = {}  # a link extractor's CSS, by its XPath's id
        self._within: list[str] = []  # the methods of a SelectorList that are running
        self._is_paused = False
        self._data = TracedData(self.step, self.note)
        self._install()

    def begin(self, body: str) -> None:
        self.body = body
        for kept in (self._origins, self._unread, self._matches, self.tests):
            kept.clear()

    def end(self) -> list[tuple[Query, list[str]]]:
        """Return what was read. Scrapy reads the links of a match without calling parsel."""
        with self.paused():
            for match in self._unread.values():
                steps = self._steps(match)
                if isinstance(match.root, str):
                    self.note(Query(steps), match.root)
                elif match.type == "html":
                    for link in match.xpath(LINKS_INSIDE).getall():
                        self.note(Query((*steps, QueryStep("xpath", LINKS_INSIDE))), link)
        return list(self._matches.items())

    @contextmanager
    def paused(self) -> Iterator[None]:
        before, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = before

    def note(self, query: Query, match: object) -> None:
        if query.steps and len(found := self._matches[query]) < MAX_MATCHES:
            found.append(str(match)[:MAX_LENGTH].encode(errors="replace").decode())

    def step(self, language: Language, text: str) -> QueryStep:
        if id(text) in self._regions:
            return self._regions[id(text)]
        if id(text) in self.code.literals:
            literal, line = self.code.literals[id(text)]
            return QueryStep(language, str(text), f"{literal.path}:{line}", literal)
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename not in self.code.paths:
            frame = frame.f_back
        place = f"{self.code.paths[frame.f_code.co_filename]}:{frame.f_lineno}" if frame else ""
        return QueryStep(language, str(text), place)

    def _install(self) -> None:
        for language in LANGUAGES:
            self._hook(Selector, language, partial(self._select, language))
        for name in ("get", "extract"):
            self._hook(Selector, name, self._get)
        self._hook(Selector, "re", self._re)
        for name in (*LANGUAGES, "get", "extract_first", "re_first"):
            self._hook(SelectorList, name, partial(self._of_list, name))
        self._hook(SelectorList, "__getitem__", self._index)
        self._hook(LinkExtractor, "__init__", self._link_extractor)
        self._hook(TextResponse, "json", self._json)
        self._hook(json, "loads", self._json)
        for name in ("search", "findall"):
            self._hook(re, name, partial(self._search, name == "search"))
        replace_method(SelectorList, "__bool__", lambda matches: self._test(matches))
        attributes = vars(Selector)["attrib"].fget
        replace_method(Selector, "attrib", property(lambda m: self._attrib(m, attributes(m))))

    def _hook(self, owner: object, name: str, hook: Method) -> None:
        usual = getattr(owner, name)

        @wraps(usual)
        def traced(*args: Any, **kwargs: Any) -> Any:
            return usual(*args, **kwargs) if self._is_paused else hook(usual, *args, **kwargs)

        replace_method(owner, name, traced)

    def _steps(self, match: Selector) -> Steps:
        return self._origins[id(match)][1] if id(match) in self._origins else ()

    def _used(self, match: Selector, *, alone: bool = False) -> Steps:
        """Return the steps that led to a match, which is then no longer the end of a chain."""
        self._unread.pop(id(match), None)
        steps = self._steps(match)
        return (*steps[:-1], replace(steps[-1], each=True)) if steps and alone else steps

    def _select(
        self, language: Language, usual: Method, match: Selector, query: str, *a: Any, **k: Any
    ) -> Any:
        with self.paused():
            found = usual(match, query, *a, **k)
        steps = (*self._used(match, alone=not self._within), self.step(language, query))
        for one in found:
            self._origins[id(one)], self._unread[id(one)] = (one, steps), one
        return found

    def _of_list(self, name: str, usual: Method, matches: Any, *a: Any, **k: Any) -> Any:
        self._within.append(name)
        try:
            return usual(matches, *a, **k)
        finally:
            self._within.pop()
            for match in matches:
                self._used(match)

    def _index(self, usual: Method, matches: Any, position: Any) -> Any:
        taken = usual(matches, position)
        for match in matches:
            self._used(match)
        for match in taken if isinstance(position, slice) else [taken]:
            if steps := self._steps(match):
                self._origins[id(match)] = match, sliced(steps, position)
                self._unread[id(match)] = match
        return taken

    def _test(self, matches: Any) -> bool:
        for match in list(matches)[:1]:
            self.tests[Query(self._steps(match))] = None
        return len(matches) > 0

    def _get(self, usual: Method, match: Selector) -> Any:
        value = usual(match)
        self.note(Query(self._used(match), first=bool(self._within)), value)
        return value

    def _re(self, usual: Method, match: Selector, regex: Any, *a: Any, **k: Any) -> Any:
        with self.paused():
            found = usual(match, regex, *a, **k)
        pattern = self.step("regex", getattr(regex, "pattern", regex))
        for value in found:
            self.note(Query(self._used(match), bool(self._within), pattern), value)
        self._used(match)
        return found

    def _attrib(self, match: Selector, attributes: dict[str, str]) -> dict[str, str]:
        steps = self._used(match)
        is_first = sys._getframe(2).f_code.co_name == "attrib"  # A SelectorList is asking.

        def read(name: str, value: Any) -> Any:
            self.note(Query((*steps, QueryStep("xpath", f"@{name}")), is_first), value)
            return value

        return self._data.mapping(attributes, read) if steps else attributes

    def _link_extractor(self, usual: Method, extractor: Any, *a: Any, **k: Any) -> None:
        usual(extractor, *a, **k)
        styles = list(arg_to_iter(k.get("restrict_css")))
        for css, xpath in zip(styles[::-1], extractor.restrict_xpaths[::-1], strict=False):
            self._regions[id(xpath)] = self.step("css", css)

    def _json(self, usual: Method, source: Any, *a: Any, **k: Any) -> Any:
        with self.paused():
            data = usual(source, *a, **k)
        text = source.decode(errors="replace") if isinstance(source, bytes) else source
        is_own = sys._getframe(2).f_code.co_filename in self.code.paths
        is_the_body = isinstance(source, TextResponse) or text == self.body
        return self._data.traced(data) if is_own and is_the_body else data

    def _search(
        self, first: bool, usual: Method, pattern: Any, string: Any, *a: Any, **k: Any
    ) -> Any:
        """Note a regex that the spider runs over the whole response."""
        found = usual(pattern, string, *a, **k)
        if found and isinstance(string, str) and string == self.body:
            step = self.step("regex", getattr(pattern, "pattern", pattern))
            for value in [found[min(1, found.re.groups)]] if first else found:
                self.note(Query((QueryStep("xpath", "/*", step.place),), first, step), value)
        return found
