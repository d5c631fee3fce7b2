"""Write selectors as the Python spider that a developer might have written, in one of five styles.

Each takes a value in the simplest way that works on the old pages: `::text` if that is the whole
text, and all of an element's text if not. A selector that CSS cannot say stays an XPath.
"""

import re
from dataclasses import dataclass
from textwrap import indent

from parsel import Selector

from webmend.repair.spiders.css import as_css

STYLES = ("css", "xpath", "loader", "base", "strip")
ENDING = re.compile(r"/(@[\w:-]+|text\(\)(?:\[.*\])?)$")
HEAD = """import re

import scrapy
from dateutil.parser import parse as parse_date
from itemloaders.processors import Identity, MapCompose, TakeFirst
from scrapy.loader import ItemLoader
from w3lib.html import remove_tags, remove_tags_with_content, replace_entities


def clean(text):
    return " ".join((text or "").split()) or None


def plain(markup):
    markup = remove_tags_with_content(markup, ("script", "style"))
    return clean(replace_entities(remove_tags(markup)))


def number(text):
    found = re.search(r"\\d+(?:\\.\\d+)?", (text or "").replace(",", ""))
    return found and (float if "." in found[0] else int)(found[0])


def day(text):
    return text and parse_date(text, fuzzy=True)


def stock(text):
    return text and ("in_stock" if "in stock" in text.lower() else "out_of_stock")


def link(response, address):
    return address and response.urljoin(address)


class Loader(ItemLoader):
    default_item_class = dict
    default_output_processor = TakeFirst()
"""
BASE = """import scrapy


class BaseSpider(scrapy.Spider):
    def find(self, node, query):
        return node.xpath(query) if query.startswith(("/", "./", "(")) else node.css(query)

    def texts(self, node, query):
        found = self.find(node, query)
        texts = (n.get() if isinstance(n.root, str) else n.xpath("string()").get() for n in found)
        return [" ".join(text.split()) for text in texts if text.strip()]

    def text(self, node, query):
        return next(iter(self.texts(node, query)), None)
"""
CONVERTERS = {"integer": "number", "decimal": "number", "price": "number"}
CONVERTERS |= {"datetime": "day", "availability": "stock"}


@dataclass(frozen=True)
class Field:
    xpath: str
    type: str = "text"
    many: bool = False
    regex: str | None = None


@dataclass(frozen=True)
class Callback:
    name: str
    fields: dict[str, Field]
    old: list[str]  # The pages that the spider was written for.
    new: list[str]  # These only ensure that CSS breaks exactly where the corpus's XPath does.
    rows: str | None = None
    links: tuple[str, ...] = ()


def spider_files(style, callbacks, more=""):
    """Return the files of a spider called `site`. `more` is the rest of its class."""
    constants = {}
    methods = [Writer(style, callback, constants).method() for callback in callbacks]
    parent = "BaseSpider" if style == "base" else "scrapy.Spider"
    head = f"from base import BaseSpider\n{HEAD}" if style == "base" else HEAD
    body = "\n".join(['name = "site"', *(f"{n} = {q!r}" for n, q in constants.items()), more])
    spider = f"{head}\n\nclass Site({parent}):\n" + indent("\n\n".join([body, *methods]), "    ")
    return {"site_spider.py": spider + "\n"} | ({"base.py": BASE} if style == "base" else {})


class Writer:
    def __init__(self, style, callback, constants):
        self.style, self.callback, self.constants = style, callback, constants
        self.pages = [Selector(text) for text in (*callback.old, *callback.new)]
        rows = callback.rows
        self.scopes = [s for page in self.pages for s in (page.xpath(rows) if rows else [page])]
        old = self.pages[: len(callback.old)]
        self.old = [s for page in old for s in (page.xpath(rows) if rows else [page])]

    def method(self):
        callback, lines = self.callback, []
        node = "row" if callback.rows else "response"
        if callback.fields and self.style == "loader":
            lines = [f"loader = Loader(selector={'row' if callback.rows else 'response.selector'})"]
            for name, field in callback.fields.items():
                lines += self._loaded(name, field)
            lines.append("yield loader.load_item()")
        elif callback.fields:
            values = (f'    "{n}": {self._value(n, f, node)},' for n, f in callback.fields.items())
            lines = ["yield {", *values, "}"]
        if callback.rows:
            rows = self._call("response", "rows", callback.rows, self.pages)
            lines = [f"for row in {rows}:", *(f"    {line}" for line in lines)]
        for index, xpath in enumerate(callback.links):
            found = self._call("response", f"links_{index}", xpath, self.pages)
            lines.append(f"yield from self.follow(response, {found}.getall())")
        return f"def {callback.name}(self, response):\n" + indent("\n".join(lines), "    ")

    def _query(self, xpath, scopes):
        """Return the method and the query, in CSS if the style prefers it and it can say that."""
        ending = ENDING.search(xpath)
        path, last = (xpath[: ending.start()], ending[1]) if ending else (xpath, "")
        if self.style != "xpath" and "[" not in last:
            tail = f"::attr({last[1:]})" if last.startswith("@") else "::text" if last else ""
            for css in (one + tail for one in as_css(path)):
                if all(one.css(css).getall() == one.xpath(xpath).getall() for one in scopes):
                    return "css", css
        return "xpath", xpath

    def _constant(self, name, query):
        self.constants[constant := f"{self.callback.name}_{name}".upper()] = query
        return f"self.{constant}"

    def _call(self, node, name, xpath, scopes):
        method, query = self._query(xpath, scopes)
        if self.style == "base":
            return f"self.find({node}, {self._constant(name, query)})"
        return f"{node}.{method}({query!r})"

    def _loaded(self, name, field):
        method, query = self._query(field.xpath, self.scopes)
        steps = ["clean", "response.urljoin"] if field.type == "url" else ["plain"]
        steps += filter(None, [CONVERTERS.get(field.type)])
        regex = f", re={field.regex!r}" if field.regex else ""
        line = f'loader.add_{method}("{name}", {query!r}, MapCompose({", ".join(steps)}){regex})'
        return [*([f"loader.{name}_out = Identity()"] if field.many else []), line]

    def _value(self, name, field, node):
        text = self._texts(name, field, node) if field.many else self._text(name, field, node)
        convert = "link(response, {})" if field.type == "url" else "{}"
        convert = f"{CONVERTERS[field.type]}({{}})" if field.type in CONVERTERS else convert
        if field.many and convert != "{}":
            return f"[{convert.format('one')} for one in {text}]"
        return convert.format(text)

    def _text(self, name, field, node):
        if field.regex:
            found = self._call(node, name, field.xpath, self.scopes)
            whole = "" if ENDING.search(field.xpath) else '.xpath("normalize-space()")'
            return f"{found}{whole}.re_first({field.regex!r})"
        if self.style == "base":
            query = self._query(field.xpath, self.scopes)[1]
            return f"self.text({node}, {self._constant(name, query)})"
        if ENDING.search(field.xpath):
            text = f"{self._call(node, name, field.xpath, self.scopes)}.get()"
        elif self.style == "xpath":
            text = f"{node}.xpath({f'normalize-space({field.xpath})'!r}).get()"
        elif self._has_own_text(field):
            text = f"{self._call(node, name, field.xpath + '/text()', self.scopes)}.get()"
        else:
            text = f'{self._call(node, name, field.xpath, self.scopes)}.xpath("string()").get()'
        is_always = all(scope.xpath(field.xpath) for scope in self.old)
        return f"{text}.strip()" if self.style == "strip" and is_always else f"clean({text})"

    def _texts(self, name, field, node):
        if self.style == "base":
            query = self._query(field.xpath, self.scopes)[1]
            return f"self.texts({node}, {self._constant(name, query)})"
        if ENDING.search(field.xpath):
            texts = f"{self._call(node, name, field.xpath, self.scopes)}.getall()"
        elif self.style != "xpath" and self._has_own_text(field):
            texts = f"{self._call(node, name, field.xpath + '/text()', self.scopes)}.getall()"
        else:
            each = '"".join(n.css("::text").getall())'
            each = 'n.xpath("string()").get()' if self.style == "xpath" else each
            texts = f"({each} for n in {self._call(node, name, field.xpath, self.scopes)})"
        return f"[clean(text) for text in {texts} if text.strip()]"

    def _has_own_text(self, field):
        def read(scope, query):
            texts = [" ".join(text.split()) for text in query(scope.xpath(field.xpath)).getall()]
            return list(filter(None, texts)) if field.many else texts[:1]

        return all(
            read(scope, lambda found: found.xpath("text()"))
            == read(scope, lambda found: found.xpath("string()"))
            for scope in self.old
        )
