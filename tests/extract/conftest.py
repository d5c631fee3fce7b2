import pytest

from webmend.extract import Extractor
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors

URL = "https://shop.example/p/kettle"


@pytest.fixture
def extract():
    """Runs one layout on a page, given whole or as the contents of its <body>."""

    def run(page, fields, *, locale=None, check=None, fetched_at=None, **layout):
        if isinstance(page, str):
            whole = page if page.startswith("<") and "<html" in page[:30] else f"<html><body>{page}"
            page = Page(URL, whole.encode(), "text/html; charset=utf-8", fetched_at)
        meanings = {n: {k: v for k, v in f.items() if k != "at"} for n, f in fields.items()}
        layout["fields"] = {name: field["at"] for name, field in fields.items()}
        selectors = Selectors.model_validate({"layouts": [layout]})
        return Extractor(Schema.model_validate({"fields": meanings}), selectors, locale, check)(
            page
        )

    return run


@pytest.fixture
def value(extract):
    """What one field reads in some markup: its plain value, None, or "ambiguous"."""

    def run(kind, markup, locale=None, *, at="//div[@id='v']", head="", fetched_at=None, **field):
        page = f"<html><head>{head}</head><body><main><h1>Kettle</h1><div id='v'>{markup}</div>"
        fields = {"v": {"type": kind, "at": at, **field}}
        record = extract(page, fields, locale=locale, fetched_at=fetched_at).records[0]
        return "ambiguous" if record.values["v"].ambiguous else record.plain()["v"]

    return run
